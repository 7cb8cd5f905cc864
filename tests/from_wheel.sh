#!/usr/bin/env bash
# Builds the wheel, installs it outside the checkout with the newest dependencies that it accepts,
# and runs tests against it there. Usage: tests/from_wheel.sh PYTHON PYTEST_ARGUMENTS...
set -euo pipefail
cd "$(dirname "$0")/.."

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
uv build --quiet --out-dir "$scratch/dist"
cp -R tests pyproject.toml "$scratch"

cd "$scratch"
wheel=(dist/*.whl)
uv venv --quiet --no-project --python "$1" venv
uv pip install --quiet --python venv "${wheel[0]}[test]"
venv/bin/python -m pytest "${@:2}"
