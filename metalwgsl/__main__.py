"""`python -m metalwgsl`."""

from metalwgsl.cli import main

if __name__ == "__main__":
    main()
