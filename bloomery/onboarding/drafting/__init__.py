"""`bloomery draft`: warehouse tables become specs for someone to review.

`profiles` types each column, `keys` and `relationships` find how the rows are identified and
joined, `marts` picks the facts, `metrics` what may be summed, and `writer` prints it all with
the evidence.
"""
