"""Suite, rubric and config files: their models, and loading them with line numbers."""
