"""One fold's fit and score, and the predictions that are kept."""
