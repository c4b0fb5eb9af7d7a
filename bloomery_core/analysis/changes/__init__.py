"""What differs between versions of the specs, and what it takes to apply the difference."""
