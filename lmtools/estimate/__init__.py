"""From text to a model: counting, smoothing, classes and shards."""
