"""`bloomery why`: what became of one key.

`lookup` reads the source again through the entity's own mapping, and fetches what the last build
stored. `pairing` matches the two, `reasons` explains each row, and `visibility` decides which
values never leave the warehouse.
"""
