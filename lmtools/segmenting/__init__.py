"""Turning raw text into sentences of tokens."""
