"""`python -m lmtools` is the `lmtools` command."""

from lmtools.cli.main import main

if __name__ == "__main__":
    main()
