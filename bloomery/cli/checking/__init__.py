"""The checks of `bloomery check` that need a warehouse."""
