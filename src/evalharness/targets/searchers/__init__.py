"""One module for each kind of searcher, and what they share.

Loading a config imports every kind that registry.py lists. So a kind imports its
heavy libraries only once its searcher is opened.
"""
