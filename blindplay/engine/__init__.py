"""One round of play, and the loops that repeat it."""
