"""The Python front of graphs: signatures, nested arguments, files and listings."""
