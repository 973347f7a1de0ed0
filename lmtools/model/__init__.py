"""The interface that every model has, and the word n-gram model."""
