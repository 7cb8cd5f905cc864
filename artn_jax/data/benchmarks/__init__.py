"""The benchmarks' data sets: downloads, tfds builders and tasks."""
