"""Data sets, preprocessing, batching and augmentation."""
