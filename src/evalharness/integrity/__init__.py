"""Freezing: records, tags, and the checks that hold a change to them."""
