"""Rubrics graded by a model."""
