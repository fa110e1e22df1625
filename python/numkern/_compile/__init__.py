"""nk.compile. `dispatcher.py` chooses how a call runs; docs/architecture.md gives the design."""
