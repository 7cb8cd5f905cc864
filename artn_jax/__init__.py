"""Unsupervised domain adaptation in JAX and Flax. The names below are the public interface."""
