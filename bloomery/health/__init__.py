"""`bloomery status`: how each entity is doing, by its quality history."""
