"""The methods: `method.py` says what one is, `table.py` lists them, and the rest are one each."""
