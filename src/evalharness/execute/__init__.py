"""Runs one suite on one tree."""
