"""Turns the files of a steps folder into a registry."""
