"""A side's tree: its checkout, setup, borrowed files and environment."""
