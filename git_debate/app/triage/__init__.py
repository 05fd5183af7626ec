"""Going through what stands against the user's work, one item at a time."""
