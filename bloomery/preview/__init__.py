"""`bloomery plan --data`: what an edit does to the rows and the metrics."""
