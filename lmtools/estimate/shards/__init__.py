"""Training in pieces, for corpora larger than memory or than one machine. docs/scaling.md has the design."""
