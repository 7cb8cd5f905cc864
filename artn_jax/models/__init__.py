"""Flax modules: staged extractors, the transform tower, heads and pretrained weights."""
