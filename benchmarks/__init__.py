"""Measurements of speed, memory and parity. Run each as `python -m benchmarks.NAME`."""
