#!/usr/bin/env bash
# Run the tests with every dependency at its lower bound. Arguments go to pytest.
set -euo pipefail
cd "$(dirname "$0")/.."
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

python3 -m venv "$scratch"
grep -oE '[a-z0-9-]+(\[[a-z]+\])?>=[0-9.]+' pyproject.toml | grep -v hatchling | sed -E 's/\[.*\]//; s/>=/==/' >"$scratch/bounds.txt"
"$scratch/bin/pip" install --quiet --constraint "$scratch/bounds.txt" ".[dev]"
"$scratch/bin/pytest" "$@"
