"""`.lmb`, our binary format, which is used where it lies on disk."""
