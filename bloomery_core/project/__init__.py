"""The core's only I/O: reading a project and its steps, and writing generated files."""
