"""Tracing a function over a private copy of all that it can reach, with guards on what it reads."""
