"""Calling the code under test. Nothing here sees what a case expects."""
