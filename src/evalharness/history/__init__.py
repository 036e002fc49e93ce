"""Runs remembered on a branch, their trends, and `bisect`."""
