"""Opening, decoding and writing files, whatever they hold."""
