"""The trie of n-grams, the values on it, and the back-off rule."""
