"""Where each column and metric comes from, and what it feeds."""
