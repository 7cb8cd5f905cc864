"""The presets. Each file's `get_config(method)` returns a ConfigDict."""
