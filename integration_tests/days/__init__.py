"""Random specs over several days of source changes, against a model of the rules in plain Python."""
