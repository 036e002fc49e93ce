"""Reviewing a suite before it is frozen."""
