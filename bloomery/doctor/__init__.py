"""`bloomery doctor`: whether an engine, as a project reaches it, gives the answers that it must."""
