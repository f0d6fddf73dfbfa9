"""`python -m banditarium`, and the `banditarium` command."""

from banditarium.experiments.cli.app import main

__all__ = ["main"]

if __name__ == "__main__":
    main()
