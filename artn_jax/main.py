"""`python -m artn_jax.main --config=...`, which is `artn train --config=...`."""

import sys

from artn_jax import cli

if __name__ == "__main__":
    cli.main(["train", *sys.argv[1:]])
