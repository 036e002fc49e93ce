"""Stands between the code under test and its model. docs/models.md says it for users."""
