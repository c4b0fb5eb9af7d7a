"""How tables are written and changed, for both hosts.

dbt runs no Python of ours from committed output, so these decisions are Jinja macros. dbt gets them
as a file, and `tables.py` runs the same text for a host that has Python.
"""
