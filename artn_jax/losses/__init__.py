"""Pure functions: gradient reversal, the papers' losses and discrepancies."""
