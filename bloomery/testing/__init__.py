"""`bloomery test`: the specs' own tests, run on a database in memory.

`checking` holds what a test names against the project, and gives a `Scenario`. `running` fills the
sources, has the core's runner build what the test looks at, and `comparing` finds what differs.
"""
