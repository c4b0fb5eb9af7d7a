"""Answers metric requests, and exports the metrics to semantic layers."""
