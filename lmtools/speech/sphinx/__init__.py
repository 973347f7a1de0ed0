"""Recognition with pocketsphinx."""
