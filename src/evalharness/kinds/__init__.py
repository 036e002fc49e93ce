"""The kinds of suite. Each picks a target and a scorer for its cases."""
