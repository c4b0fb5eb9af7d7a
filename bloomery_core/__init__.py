"""The compiler: text in, values out. `docs/architecture.md` is the map."""

__version__ = "0.1.0"
