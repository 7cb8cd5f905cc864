"""Compares a batch with the data that a model was adapted to. It trains nothing."""
