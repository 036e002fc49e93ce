"""EvalSpec: assertions, and the workers that call the code under test."""
