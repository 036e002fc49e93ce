"""The assertion types of a scenario."""
