"""The `config.py` of a project that bloomery sets up."""

from textwrap import indent

from bloomery_core.engines import Engine

_LOADER = "from bloomery_sqlmesh.loader import BloomeryLoader"
_RUNTIME = (
    "import bloomery_sqlmesh.runtime  # noqa: F401  (incremental entities and history need it)"
)
_CONFIG = """\
{imports}

{ours}

{name} = GatewayConfig(
{gateway}
)

config = Config(
{arguments}
)
"""


def config_text(engine: Engine, *, has_specs: bool) -> str:
    """Without specs, the project has the generated files and needs no loader."""
    name, scaffold = engine.name, engine.scaffold
    arguments = (
        "loader=BloomeryLoader," * has_specs,
        f'gateways={{"{name}": {name}}},',
        f'default_gateway="{name}",',
        f'model_defaults=ModelDefaultsConfig(dialect="{name}", cron="@daily"),',
        scaffold.sqlmesh_config,
        "disable_anonymized_analytics=True,",
    )
    return _CONFIG.format(
        imports=scaffold.sqlmesh_imports,
        ours=_LOADER if has_specs else _RUNTIME,
        name=name,
        gateway=indent(scaffold.sqlmesh_gateway, "    "),
        arguments=indent("\n".join(filter(None, arguments)), "    "),
    )
