"""The metrics, as semantic layers define them."""
