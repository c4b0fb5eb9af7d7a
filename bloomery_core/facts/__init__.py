"""What each column means: what it varies by, whether it adds up, its currency and its class.

Each kind of relation says here how it passes those facts on. The guardrails only read them.
"""
