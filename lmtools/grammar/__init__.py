"""Julian grammars: reading them, compiling them, and turning them into other forms."""
