"""Keeps JSON numbers exact on the engines that read a fraction as a float.

Inside a document each fraction is held as a marked string. The mark comes off as a value leaves.
"""

MARK = "~number~"
STRING = r'"(?:[^"\\]|\\.)*"'
FRACTION = "-?[0-9]+[.eE][-+eE0-9]*"
MARKED_INSIDE = f'"{MARK}([^"]*)"'
MARKED = f"^{MARK}|{MARKED_INSIDE}"
