"""Making one model of several."""
