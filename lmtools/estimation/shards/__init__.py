"""Training in pieces, for corpora larger than memory or than one machine. docs/methods/training.md has the design."""
