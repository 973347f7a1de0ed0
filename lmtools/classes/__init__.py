"""Class n-gram models: their lists, their training and their scores."""
