"""How a call reaches its definition: by an `nk` name, by NumPy's protocols or as a method."""
