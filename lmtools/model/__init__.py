"""The n-gram table, its file formats, scoring and checking."""
