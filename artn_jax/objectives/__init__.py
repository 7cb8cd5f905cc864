"""Gradient reversal, losses, discrepancies and the table of methods."""
