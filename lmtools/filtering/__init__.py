"""Choosing the text that is worth training on."""
