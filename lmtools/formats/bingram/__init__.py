"""Julius's binary model, as `mkbingram` writes it."""
