"""Code review as a debate. No Python name in this package is public."""

__version__ = "0.1.0"
