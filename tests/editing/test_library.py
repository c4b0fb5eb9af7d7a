"""Recipes, metric templates and steps in an editor. `‸` is the cursor."""

import pytest

from bloomery_core.analysis.editing.vocabulary import Vocabulary
from bloomery_core.analysis.editing.words import span_of
from bloomery_core.project.session import Snapshot
from tests.editing.project import FILES, folder_of

SPECS, MANIFEST = "specs/all.yaml", "steps/ranked.yaml"
TEXTS = {
    SPECS: """\
catalog_version: 1
vertical: retail
canonical_fields:
  cost:
    entity: sale
    type: int
    recipes:
      - {id: as_invoiced, requires: [cost]}
      - {id: doubled, requires: [half], types: {half: int}, expr: half + half}
  tax: {entity: sale, type: int, recipes: [{id: as_levied, requires: [tax]}]}
metric_templates:
  spend: {description: All costs., grain: sale, agg: sum, expr: cost, additivity: additive}
  unused: {grain: sale, agg: count, expr: id, additivity: additive}
---
spec_version: 1
entities:
  sale:
    grain: a sale
    key: [id]
    fields: {id: int, cost: {type: int, canonical: cost}, box: string}
  refund:
    grain: a refund
    key: [id]
    source: refunds
    fields:
      id: int
      box: {type: string, transform: [{step: mailbox@1}]}
---
mapping_version: 1
source: sales
target: sale
key: {id: {from: $.id}}
fields:
  cost: {recipe: doubled, from: {half: $.half}}
  box: {step: mailbox@1, from: {email: $.email}}
---
metrics_version: 1
metrics:
  costs: {template: spend}
---
steps_version: 1
steps:
  - {use: ranked@2, inputs: {sold: silver.sale}, outputs: {top: silver.top}}
""",
    MANIFEST: """\
ref: ranked
version: 2
kind: sql_model
determinism: pure
runtime_lock: none
inputs: {sold: {grain: sale}}
outputs:
  top: {grain: row, key: [id], produces: {id: {type: int}}}
""",
    "steps/ranked.sql": "SELECT id FROM sold",
    **{name: text for name, text in FILES.items() if "mailbox." in name},
}


@pytest.fixture(scope="module")
def snapshot():
    folder = folder_of(TEXTS)
    progress = folder.run_stages()
    assert not progress.error, [str(each) for each in progress.error.failures]
    return Snapshot(folder, known=Vocabulary().after(progress))


def at_cursor(snapshot, old, new):
    assert old in TEXTS[SPECS]
    text = TEXTS[SPECS].replace(old, new, 1)
    return snapshot.assistant({SPECS: text.replace("‸", "")}), text.index("‸")


@pytest.mark.parametrize(
    ("old", "new", "offered"),
    [
        ("recipe: doubled", "recipe: ‸", "as_invoiced doubled"),
        ("box: {type: string, t", "box: {canonical: tax, recipe: ‸, t", "as_levied"),
        ("{template: spend}", "{template: sp‸", "spend unused"),
        ("{step: mailbox@1}", "{step: ‸}", "mailbox@1"),
        ("step: mailbox@1, from", "step: mailbox@‸, from", "mailbox@1"),
        ("transform: [{step: mailbox@1}]", "quality: [{repair: {via: ‸", "mailbox@1"),
        ("use: ranked@2", "use: ‸", "ranked@2"),
    ],
)
def test_completion(snapshot, old, new, offered):
    assistant, offset = at_cursor(snapshot, old, new)
    start, found = assistant.completions(SPECS, offset)
    assert [each.text for each in found] == offered.split()
    assert assistant.texts[SPECS][start - 2 : start] == ": "


@pytest.mark.parametrize(
    ("place", "line", "said", "mentions"),
    [
        ("recipe: dou‸bled", "doubled, requires", "half + half", 2),
        ("template: sp‸end", "spend: {", "All costs.", 2),
        ("{step: mailbox@‸1}", "mailbox\nversion", "Takes: `email`", 2),
        ("use: ran‸ked@2", "ranked\nversion", "Takes: `sold`", 1),
    ],
)
def test_definition_hover_and_references(snapshot, place, line, said, mentions):
    assistant, offset = at_cursor(snapshot, place.replace("‸", ""), place)
    thing = assistant.mention_at(SPECS, offset).thing
    text = TEXTS[thing.at.file]
    assert text[span_of(thing.at, text)[0] :].startswith(line)
    assert said in assistant.hover(SPECS, offset).markdown
    assert len(assistant.references(thing)) == mentions
