"""Why the original may not agree even with itself, from one build to the next."""

from contextlib import suppress

from sqlglot import exp

from bloomery.onboarding.importing import Untranslatable
from bloomery.onboarding.importing.manifest import Node
from bloomery.onboarding.importing.originals import Originals
from bloomery_core.steps.bodies import is_volatile
from bloomery_core.warehouse import WarehouseError

_MOST_CAUSES = 2
_BY_POSITION = (exp.RowNumber, exp.Ntile, exp.Lag, exp.Lead, exp.FirstValue, exp.LastValue)


def unsteadiness(node: Node, originals: Originals) -> str | None:
    """In the model, or in those that it is built from. The surest causes come first."""
    found = []
    for cause_in in (_passing_value, open_order):
        for each in (node, *sorted(node.ancestors, key=lambda each: each.name)):
            with suppress(Untranslatable):
                if cause := cause_in(each, originals):
                    found.append(f"in {each.name}, {cause}")
    return "; ".join(found[:_MOST_CAUSES]) or None


def open_order(node: Node, originals: Originals) -> str | None:
    """An order that today's rows do not settle."""
    sql = originals.sql(node)
    for each in sql.tree.find_all(exp.Window, exp.GroupConcat):
        with suppress(Untranslatable):
            match each:
                case exp.GroupConcat() if not each.find(exp.Order):
                    return f"{sql.quoted(each)} has no order"
                case exp.Window() if _has_ties(each, node, originals):
                    return f"rows tie in {sql.quoted(each)}"
    return None


def _has_ties(window: exp.Window, node: Node, originals: Originals) -> bool:
    if not isinstance(window.this, _BY_POSITION):
        return False
    sql, order = originals.sql(node), window.args.get("order")
    ordered = (each.this for each in order.expressions) if order else ()
    listed = ", ".join(map(sql.of, (*window.args.get("partition_by", ()), *ordered)))
    peers = f"COUNT(*) OVER ({'PARTITION BY ' * bool(listed)}{listed})"
    for query in sql.selections_of(window, peers):
        with suppress(WarehouseError):
            tied = f"SELECT 1 FROM (\n{query}\n) AS counted WHERE probed > 1 LIMIT 1"
            return bool(originals.fetch(tied, originals.reads(node)))
    return False


def _passing_value(node: Node, originals: Originals) -> str | None:
    for each in filter(is_volatile, originals.sql(node).tree.walk()):
        if not isinstance(each, exp.CurrentDate):
            return f"`{each.sql(originals.dialect.name)}` is another value in each build"
    return None
