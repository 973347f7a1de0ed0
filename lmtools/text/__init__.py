"""Text that is already split into words: tokens, sentences, vocabularies and word lists."""
