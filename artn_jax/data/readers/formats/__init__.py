"""From bytes to a table, an array or images. Nothing here imports `meaning`."""
