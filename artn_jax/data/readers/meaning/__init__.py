"""What was read means: labels, ids, the kinds of column, and how two domains match."""
