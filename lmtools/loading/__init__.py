"""Opening a model of any kind."""
