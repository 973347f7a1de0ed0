"""KenLM's binary files: hash tables ("probing") and tries. Its `lm/binary_format.cc` defines them."""
