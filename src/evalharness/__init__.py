"""An eval gate in which no change approves itself."""

__version__ = "1.2.0"
