"""Closed-form adapters on vectors. They need no training step."""
