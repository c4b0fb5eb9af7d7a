"""What `bloomery init` writes: a new project, or the few changes that an existing one needs."""

from bloomery_core.base.errors import BloomeryError


class InitError(BloomeryError):
    """A folder cannot become a project without harm to what is in it."""
