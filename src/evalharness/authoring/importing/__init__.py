"""Converting the query sets that other tools and projects keep."""
