"""Decoding the output of CTC speech models."""
