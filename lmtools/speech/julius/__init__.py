"""The files that Julius dictates with."""
