"""Describing a model, checking it, and mending it."""
