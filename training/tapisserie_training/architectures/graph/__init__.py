"""The architecture of `champion-3`: it reads only the compact view and the graph."""
