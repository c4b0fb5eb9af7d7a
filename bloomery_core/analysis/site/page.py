"""Fills the page's template. Everything that it needs is inside it, so it works offline."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from importlib.resources import files

from jinja2 import Environment, StrictUndefined
from markupsafe import Markup

from bloomery_core.analysis.lineage.complete import with_columns
from bloomery_core.analysis.lineage.declared import declared_graph, node_labels
from bloomery_core.analysis.site.catalogue import Catalogue
from bloomery_core.analysis.site.links import aliases, links
from bloomery_core.analysis.site.models import Model
from bloomery_core.analysis.site.spec_tests import summaries
from bloomery_core.ir.project import ProjectIR
from bloomery_core.spec import Project


@dataclass(frozen=True)
class Build:
    """All that the page is told of one build of an entity: when it was, and counts."""

    at: str
    counts: Mapping[str, int]
    failed: Mapping[str, int]
    """By rule."""


def render_page(
    title: str,
    project: Project,
    ir: ProjectIR,
    *,
    models: Sequence[Model] = (),
    history: Mapping[str, Sequence[Build]] | None = None,
) -> str:
    """`history` has each entity's builds, oldest first."""
    graph = with_columns(declared_graph(project, None), ir)
    cards = list(Catalogue(ir, graph).cards())
    shown = {name for card in cards for name in card.ids}
    data = {
        "cards": list(map(asdict, cards)),
        "edges": links(ir, graph, shown),
        "aliases": list(aliases(graph, node_labels(project), shown).items()),
        "models": models,
        "tests": list(map(asdict, summaries(project, cards))),
        "history": history and [(name, [*map(asdict, each)]) for name, each in history.items()],
    }
    environment = Environment(
        autoescape=True, undefined=StrictUndefined, keep_trailing_newline=True
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    template = environment.from_string(_asset("page.html.j2"))
    return template.render(title=title, project=data, asset=lambda name: Markup(_asset(name)))


def _asset(name: str) -> str:
    return files(__package__).joinpath("assets", name).read_text(encoding="utf-8")
