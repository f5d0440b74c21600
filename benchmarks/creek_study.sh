#!/usr/bin/env bash
# Train the paper's three networks and ours on the Creek Fire, and score them under both protocols.
# Usage: benchmarks/creek_study.sh DETECTIONS DEM OUT [PROTOCOL...]
set -euo pipefail
detections=$1 dem=$2 out=$3
shift 3
export OMP_NUM_THREADS=1

for protocol in ${@:-held-out paper}; do
    here=$out/$protocol
    scarline prepare "$detections" --dem "$dem" --protocol "$protocol" --out "$here/data"
    train() { scarline train "$here/data" --network "$1" --out "$here/$1.onnx" "${@:2}"; }
    train unet --steps 1200
    # At the paper's rate of 0.00005, these would need hours on two cores.
    train cnn-bilstm --steps 1200 --learning-rate 0.0003
    train cnn-lstm --steps 1200 --learning-rate 0.0003
    train lstm --steps 9000 --batch 16 --learning-rate 0.0003
    sweep=$([ "$protocol" = paper ] || echo --time-step-sweep 200)
    scarline evaluate "$here/data" --protocol "$protocol" $sweep --out "$here/scores" \
        --model "$here/cnn-bilstm.onnx" --model "$here/cnn-lstm.onnx" --model "$here/lstm.onnx" --model "$here/unet.onnx"
done
