"""The `ppl` and `score` commands."""
