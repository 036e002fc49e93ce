"""Turns a table, or another tool's tests, into a data set."""
