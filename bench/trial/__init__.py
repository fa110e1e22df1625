"""The parts of programs.py and calls.py."""
