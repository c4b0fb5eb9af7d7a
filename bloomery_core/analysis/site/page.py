"""Fills the page's template. Everything that it needs is inside it, so it works offline."""

from dataclasses import asdict
from importlib.resources import files

from jinja2 import Environment, StrictUndefined
from markupsafe import Markup

from bloomery_core.analysis.lineage.columns import with_columns
from bloomery_core.analysis.lineage.declared import declared_graph
from bloomery_core.analysis.site.catalogue import Catalogue
from bloomery_core.ir.project import ProjectIR
from bloomery_core.spec import Project


def render_page(title: str, project: Project, ir: ProjectIR) -> str:
    catalogue = Catalogue(ir, with_columns(declared_graph(project, None), ir))
    cards = list(catalogue.cards())
    data = {"cards": list(map(asdict, cards)), "edges": catalogue.edges(cards)}
    environment = Environment(
        autoescape=True, undefined=StrictUndefined, keep_trailing_newline=True
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    template = environment.from_string(_asset("page.html.j2"))
    return template.render(title=title, project=data, asset=lambda name: Markup(_asset(name)))


def _asset(name: str) -> str:
    return files(__package__).joinpath("assets", name).read_text(encoding="utf-8")
