"""An eval gate that a pull request cannot rewrite. The command line is the public interface."""

__version__ = "1.0.0"
