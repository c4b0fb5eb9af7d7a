"""What runs during a build: Python steps and their contracts."""
