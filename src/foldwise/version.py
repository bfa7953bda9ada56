"""The release number."""

__version__ = "0.8.0"
