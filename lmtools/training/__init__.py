"""The `train` and `count` commands."""
