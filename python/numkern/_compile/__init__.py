"""nk.compile. `function.py` chooses how a call runs, and docs/architecture.md gives the design."""
