"""What the kinds share in making models. Needs the `train` extra."""
