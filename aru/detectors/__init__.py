"""The kinds of detector. Each has its features, scorer, training, export and cost."""
