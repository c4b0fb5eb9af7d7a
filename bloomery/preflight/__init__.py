"""`bloomery check --warehouse`: the specs, held against the real sources before a build."""
