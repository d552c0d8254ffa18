"""`python -m faceage_gui` is the `faceage` command."""

from faceage_gui.cli.app import main

if __name__ == "__main__":
    main()
