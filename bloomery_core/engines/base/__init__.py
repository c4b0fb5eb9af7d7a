"""What all engines share. Each folder beside this one is an engine."""
