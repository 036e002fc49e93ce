"""Writes a starter EvalSpec from a module's source, without running it."""
