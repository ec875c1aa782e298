"""Feature planes: colour, orientation and receptive fields."""
