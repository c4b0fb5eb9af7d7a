"""Guard: refusals of specs that would build, and give a wrong or unsafe result.

A guardrail is a function from the IR to its refusals. `stage.py` lists them.
"""
