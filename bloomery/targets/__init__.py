"""What a project is compiled for: the host that its folder belongs to, and the emitters."""
