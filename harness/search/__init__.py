"""The search loop, racing, budgets and the record that makes resuming possible."""
