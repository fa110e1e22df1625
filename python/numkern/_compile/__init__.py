"""nk.compile. `dispatcher.py` chooses how a call runs, and docs/architecture.md gives the design."""
