"""Lets ``python -m itemsense`` stand for ``itemsense``."""

from itemsense.cli.app import main

if __name__ == "__main__":
    main()
