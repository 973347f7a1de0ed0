"""Recordings, transcripts, lexicons and error rates."""
