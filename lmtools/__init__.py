"""N-gram language models: segment, train, merge, prune and score."""
