"""Why a call gave no answer, for both workers and every searcher."""
