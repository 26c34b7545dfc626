"""Notes, each private to its owner."""
