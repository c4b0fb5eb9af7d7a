"""From the SQL of a model to a typed query: its names, its types and its keys."""
