"""Compares the table of each imported model with that of its original."""

from collections.abc import Mapping
from dataclasses import replace

from bloomery.onboarding.importing import Untranslatable
from bloomery.onboarding.importing.causes import unsteadiness
from bloomery.onboarding.importing.comparing import Comparer, Pair
from bloomery.onboarding.importing.dbt_commands import Built
from bloomery.onboarding.importing.manifest import Node
from bloomery.onboarding.importing.originals import Originals, first_line
from bloomery.onboarding.importing.report import RowComparison
from bloomery_core.warehouse import WarehouseError
from bloomery_dbt import PACKAGE_NAME


def verify(
    node: Node, name: str, built: Mapping[str, Built], originals: Originals
) -> RowComparison:
    ours = built.get(f"model.{PACKAGE_NAME}.{name}") or Built(None, "dbt did not select it")
    for which, result in (("it", ours), ("the original", built.get(node.id))):
        if result and result.error:
            return RowComparison(
                node.name, error=f"{which} is not built: {' '.join(result.error.split())}"
            )
    assert ours.relation
    try:
        names = originals.names_in(f"SELECT * FROM {ours.relation}", [])
        spelled, columns = {each.lower(): each for each in names}, originals.columns(node)
        if lost := [each.name for each in columns if each.name.lower() not in spelled]:
            return RowComparison(node.name, error=f"it has no column {', '.join(lost)}")
        pairs = [Pair(c, originals.dialect.quote(spelled[c.name.lower()])) for c in columns]
        theirs = originals.handle[node]
        found = Comparer(originals, node, theirs, ours.relation, [node], {}).explained(pairs)
        return found if found.is_equal else replace(found, cause=unsteadiness(node, originals))
    except (WarehouseError, Untranslatable) as error:
        return RowComparison(node.name, error=f"the two cannot be compared: {first_line(error)}")
