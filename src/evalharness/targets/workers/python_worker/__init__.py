"""Runs under the project's interpreter, so it keeps to the standard library of Python 3.9."""
