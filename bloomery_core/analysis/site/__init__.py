"""The page that `bloomery docs` writes."""
