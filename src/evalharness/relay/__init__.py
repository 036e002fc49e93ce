"""Stands between the code under test and its model. docs/relay.md says it for users."""
