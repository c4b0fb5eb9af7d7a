"""What every stage shares: errors, places, types, names and literals."""
