"""The search-space tree that every searcher reads."""
