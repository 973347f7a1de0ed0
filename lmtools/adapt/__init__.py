"""From models to models: merging, pruning and text selection."""
