"""Published speech corpus designs, and small model-written sample texts."""
