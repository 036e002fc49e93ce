"""Renders a Result for the terminal, or as Markdown, HTML or JUnit."""
