"""CMUSphinx's binary models: the trie of `.lm.bin`, and the older `.DMP`."""
