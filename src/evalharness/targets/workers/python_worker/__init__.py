"""Runs under the project's interpreter: standard library only, and Python 3.9."""
