"""The store: the ledger, kept fits, archived studies and locks."""
