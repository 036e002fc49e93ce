"""One module for each kind of searcher."""
