"""Code search: matching, metrics and searchers."""
