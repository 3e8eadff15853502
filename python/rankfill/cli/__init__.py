"""The ``rankfill`` command."""

from rankfill.cli.main import main

__all__ = ["main"]
