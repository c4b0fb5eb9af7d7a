"""The compiler's sample, spread over files, with models, a macro, aliases and a stacked mart."""

from pathlib import Path

from bloomery_core.project.folder import ProjectFolder
from bloomery_core.spec import load_settings
from tests.compiler.sample import SAMPLE

_CATALOG, _ENTITIES, _WEB, _TILL, _METRICS, _MARTS, _EXPOSURES = SAMPLE.split("---\n")
FILES = {
    "specs/catalog.yaml": _CATALOG,
    "specs/entities.yaml": _ENTITIES,
    "specs/mappings.yaml": f"{_WEB}---\n{_TILL}",
    "specs/metrics.yaml": f"{_METRICS}---\n{_EXPOSURES}",
    "specs/marts.yaml": _MARTS,
    "specs/more.yaml": """\
spec_version: 1
entities:
  contact:
    grain: &row one row each
    key: [id]
    source: silver.customer
    fields:
      id: string
      box: {type: string, from: $.email, transform: [{step: mailbox@1}]}
  parcel:
    grain: *row
    key: [id]
    source: parcels
    fields:
      id: int
      order_id: int
      weight: float
  carrier:
    grain: one row per carrier
    key: [id]
    source: carriers
    fields:
      id: int
      xmin: int
      fee: {type: "decimal(8,2)", currency_in: USD}
      tip: {type: "decimal(8,2)", currency_in: USD}
      paid: {type: "decimal(9,2)", expr: fee + tip}
      code: string
      local: {type: "decimal(8,2)", currency_in: {column: code}}
relationships:
  - name: parcel_of_order
    from: parcel
    to: order
    via: {order_id: order_id}
    cardinality: many_to_one
---
marts_version: 1
marts:
  big_lines:
    base: lines
    where: quantity > 1
    columns:
      doubled: amount * 2
  orders:
    base: order
    flatten:
      - summarize: parcel_of_order
        columns:
          heaviest: {agg: max, expr: weight, where: parcel_of_order.status = 'paid'}
      - {date: placed_at, role: placed}
  contacts:
    base: contact
  busy:
    base: per_order
---
metrics_version: 1
calendar: {week_start: monday}
""",
    "steps/per_order.sql": """\
-- The lines of each order.
WITH counted AS (
  SELECT l.order_id, SUM(l.quantity) AS items FROM line AS l GROUP BY l.order_id
)
SELECT c.order_id, items, o.status
FROM counted AS c
JOIN "order" AS o ON o.order_id = c.order_id
""",
    "steps/heavy.sql": "SELECT order_id, heaviest FROM orders WHERE heaviest > 9\n",
    "steps/mailbox.sql": "LOWER(:email)\n",
    "steps/mailbox.yaml": """\
ref: mailbox
version: 1
kind: sql_macro
determinism: pure
runtime_lock: none
accepts: {email: string}
outputs:
  value: {grain: row, key: [mailbox], produces: {mailbox: {type: string}}}
""",
}
_SETTINGS = load_settings("", "bloomery.yaml")


def folder_of(files, memory=None):
    specs = {name: text for name, text in files.items() if name.startswith("specs/")}
    steps = {name: text for name, text in files.items() if name.startswith("steps/")}
    return ProjectFolder(Path(), _SETTINGS, specs, steps, (), memory)


def write_project(root, files=FILES):
    for name, text in {"bloomery.yaml": "", **files}.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text, "utf-8")
    return root
