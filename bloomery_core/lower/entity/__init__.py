"""From an entity's source rows to its tables. `relations` puts the other modules together."""
