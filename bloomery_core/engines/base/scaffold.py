"""An engine's share of the files that `bloomery init` writes from `templates/`."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Scaffold:
    readme: str
    """A sentence on where the data or the connection is."""
    dbt_target: str
    """The target's settings in `profiles.yml`, but for `type`, `schema` and `threads`."""
    dbt_project: str = ""
    user_variable: str = ""
    """The environment variable after which a developer's own schemas are named."""
    sqlmesh_imports: str
    sqlmesh_gateway: str
    """The arguments of `GatewayConfig`."""
    sqlmesh_config: str = ""
    """More arguments of `Config`."""
    ignored: tuple[str, ...] = ()
    ignored_with_sqlmesh: tuple[str, ...] = ()
