"""Lexicons, grammars, Julius export, recognition and error rates."""
