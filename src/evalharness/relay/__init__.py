"""Stands between the code under test and its model. docs/models.md is for users."""
