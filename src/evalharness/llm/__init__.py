"""Asking a language model, for the judge, for `draft --llm` and for a prompt target."""
