"""An eval gate that a pull request cannot rewrite."""

__version__ = "1.2.0"
