"""What the specs connect, and how far they get: lineage, reachability and open decisions."""
