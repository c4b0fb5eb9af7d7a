"""From exports to a first number: scaffold a project, load files, draft specs."""
