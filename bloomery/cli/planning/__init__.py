"""The parts of `bloomery plan` that know git, the hosts and the two ways to print a plan."""
