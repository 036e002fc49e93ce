"""Programs and services of the user's, as searchers and named targets reach them."""
