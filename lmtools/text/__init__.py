"""Opening files, tokens, vocabularies and segmenters."""
