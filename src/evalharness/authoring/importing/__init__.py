"""`import`: read records, give their columns roles, and write a suite."""
