"""The command line of `lmtools cmu`, whose commands take single-dash flags."""
