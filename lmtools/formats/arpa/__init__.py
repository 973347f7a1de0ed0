"""ARPA, the text format that every toolkit reads."""
