"""The built-in keyword searcher."""
