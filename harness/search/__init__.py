"""The search loop, racing and budgets."""
