"""From a case and its answer to an outcome."""
