"""Label-free scores, A-distance, plots and the report."""
