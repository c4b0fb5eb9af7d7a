"""An answer as one page. It has no script and loads nothing, so it can be mailed."""

from importlib.resources import files

from jinja2 import Environment, StrictUndefined

from bloomery.questions.answer import Rows, columns_of, plain
from bloomery.questions.figures import figures
from bloomery_core.metrics.planner.plan import QueryPlan
from bloomery_core.metrics.planner.request import MetricRequest


def render_page(request: MetricRequest, plan: QueryPlan, rows: Rows) -> str:
    columns = columns_of(plan, rows)
    if request.rows:
        title = f"The rows behind {', '.join(request.metrics)}"
    else:
        title = ", ".join(each.heading for each in columns if each.about.role == "measure")
        by = ", ".join(each.heading for each in columns if each.about.role == "dimension")
        title += f" by {by}" if by else ""
    notes = [*map(plain, plan.explanation.filters)]
    notes += ["a row policy applies"] * plan.explanation.policy_applied
    notes += [f"only the first {len(rows):,} rows"] * (len(rows) == request.limit)

    environment = Environment(
        autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters["pct"] = "{:.2f}%".format
    text = files(__package__).joinpath("page.html.j2").read_text(encoding="utf-8")
    return environment.from_string(text).render(
        title=title,
        notes=notes,
        figures=[] if request.rows else [*figures(columns)],
        columns=columns,
        rows=range(len(rows)),
        explanation=plan.explanation.render(),
    )
