"""Settings, the run folder, checkpoints, and the loop that fills them."""
