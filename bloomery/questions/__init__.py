"""Metric questions as people write them, and their answers as people and programs read them."""
