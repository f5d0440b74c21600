#!/usr/bin/env bash
# Install the committed code outside the checkout, as users do, and run it.
# Usage: tools/check_install.sh [DETECTIONS]
set -euo pipefail
checkout=$(cd "$(dirname "$0")/.." && pwd)
detections=${1:+$(realpath "$1")}
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

try() {
    "$1/bin/scarline" demo --out "$1/demo"
    if [ -n "$detections" ]; then "$1/bin/scarline" forecast "$detections" --out "$1/forecast"; fi
}

python3 -m venv plain
plain/bin/pip wheel --quiet --no-deps --wheel-dir wheels "git+file://$checkout"
plain/bin/pip install --quiet wheels/*.whl
try plain
echo "latitude,longitude,acq_date,acq_time" >none.csv
(plain/bin/scarline train none.csv --out model.onnx 2>&1 || true) | grep "pip install.*train"

python3 -m venv full
full/bin/pip install --quiet torch==2.13.0 "scarline[cluster,hdf4,train] @ git+file://localhost$checkout"
try full
full/bin/python -c "import distributed, pyhdf, scarline.spread.training.building"
echo "Both installs work."
