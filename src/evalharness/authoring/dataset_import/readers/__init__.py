"""One reader for each format. `registry.py` picks among them."""
