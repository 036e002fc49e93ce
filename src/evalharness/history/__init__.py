"""Runs remembered on a branch, their trends, and `bisect`."""

DIRTY = "the working tree has changes that are not committed"
DIRTY_HINT = "`git status` lists them. Commit or ignore them."
