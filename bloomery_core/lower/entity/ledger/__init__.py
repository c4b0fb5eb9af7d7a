"""An incremental entity's ledger: every source row seen so far, with its outcome.

Keeping the losers is what makes a sequence of builds equal one full build. A build finds the
`unread` hours of the source, and reads them. With the stored rows that they could affect, those
rows are its `candidates`. It routes them as a full build would, and `merge`s what changed.
"""
