"""Rubrics graded by Claude."""
