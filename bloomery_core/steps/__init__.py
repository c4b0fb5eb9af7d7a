"""How a step is declared: manifests, annotations and SQL bodies."""
