"""What both suites stand on: a host of a few lines, connections to the engines, and servers."""
