"""The judges, which score each line and say why it is not prose."""
