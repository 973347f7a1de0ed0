"""Changing a model: its order, its classes and its words."""
