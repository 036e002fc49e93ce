"""A small reader of records for each other tool. `registry.py` picks among them."""
