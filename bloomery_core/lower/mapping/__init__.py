"""One mapping's paths, exclusions and transforms, as named CTEs. Start at `reading`."""
