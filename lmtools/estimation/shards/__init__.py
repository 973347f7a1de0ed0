"""Training in pieces, for corpora larger than memory or than one machine. docs/guides/scaling.md has the design."""
