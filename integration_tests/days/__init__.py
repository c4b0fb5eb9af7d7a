"""Random specs over several days of source changes, against a model in plain Python."""
