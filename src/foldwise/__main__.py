"""`python -m foldwise`."""

from foldwise.cli import program

raise SystemExit(program())
