"""Counting n-grams and smoothing the counts."""
