"""The ``rankfill`` command."""

from rankfill.cli.main import main, run

__all__ = ["main", "run"]
