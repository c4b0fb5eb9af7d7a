"""The frozen intermediate representation: what the specs mean, with every name resolved."""
