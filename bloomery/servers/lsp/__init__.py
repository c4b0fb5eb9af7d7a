"""The language server. It only translates: every answer comes from `bloomery_core`."""
