"""A metric request in, SQL out. Nothing here runs a query."""
