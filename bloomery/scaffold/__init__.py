"""What `bloomery init` writes: a new project, or the few changes that an existing one needs."""
