"""Scoring the files that a searcher returned."""
