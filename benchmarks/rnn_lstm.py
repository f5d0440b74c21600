"""Time the susceptibility paper's networks on 4.4 million simulated cells, beside the same ones in Keras.

Usage: python benchmarks/rnn_lstm.py KERAS_PYTHON
"""

import json
import subprocess
import sys
import tempfile
import time
from dataclasses import asdict
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np

KERAS_BATCH, ROWS = 8192, 8192 * 27
REPEATS = 20  # of ROWS, to make 4.4 million cells


def timed(work):
    wall, cpu = time.perf_counter(), time.process_time()
    work()
    return {"seconds": time.perf_counter() - wall, "cpu": time.process_time() - cpu}


def keras_side(folder, cell):
    """The same network with the same weights. Its input is made before the clock starts."""
    import keras

    saved = np.load(Path(folder) / f"{cell}.npz")
    columns, steps, units = saved["columns"], saved["steps"], saved["state_weights"].shape[1]
    places = np.arange(columns.shape[1])
    sequences = columns[:, None] * ((places >= steps[:-1, None]) & (places < steps[1:, None]))
    layers = [
        (keras.layers.LSTM if cell == "lstm" else keras.layers.SimpleRNN)(units),
        keras.layers.Dropout(0.2),
    ]
    weights = [saved["input_weights"].T, saved["state_weights"].T, saved["bias"]]
    for name in ("first", "second", "last"):
        layers.append(keras.layers.Dense(len(saved[f"{name}_bias"]), "sigmoid" if name == "last" else "relu"))
        weights += [saved[f"{name}_weights"].T, saved[f"{name}_bias"]]
    network = keras.Sequential([keras.Input(sequences.shape[1:]), *layers])
    network.set_weights(weights)
    predict = partial(network.predict, sequences, batch_size=KERAS_BATCH, verbose=0)
    difference = float(np.abs(predict()[:, 0] - saved["ours"]).max())
    print(json.dumps({**timed(lambda: [predict() for _ in range(REPEATS)]), "difference": difference}))


def networks(scratch, small, keras_python):
    from threadpoolctl import threadpool_limits

    from scarline.progress import silent
    from scarline.susceptibility.evidence import Design, from_rasters
    from scarline.susceptibility.inputs.factors import open_factors
    from scarline.susceptibility.inputs.fires import FireReader
    from scarline.susceptibility.inputs.tables import Reading
    from scarline.susceptibility.models.fitting import Recipe, fit
    from scarline.susceptibility.tiles import choose_region
    from scarline.tasks import open_runner
    from scarline.threads import map_in_threads

    rasters = open_factors(small / "factors", Design().choices)
    region = choose_region(rasters, None, None)
    fires = FireReader(region.grid, region.grid.crs, Reading(), print).open(small / "fires.tif")
    with open_runner() as runner:
        sample = from_rasters(fires, rasters, region, Design(), runner, print).sample
    for cell, sequence in product(("rnn", "lstm"), ("factors", "single")):
        model = fit(Recipe(cell, changes={"sequence": sequence}), sample.take(slice(None, None, 4)))
        columns = sample.columns_for(model.encoding)
        columns = np.resize(columns, (ROWS, columns.shape[1]))
        arrays = {"columns": model.scaling(columns), "ours": model.predict(columns), **asdict(model.parts[0])}
        np.savez(scratch / f"{cell}.npz", **arrays)
        with threadpool_limits(1):  # as in mapping, and with the uncertainty, which Keras is not asked for
            ours = timed(partial(map_in_threads, model.predict_with_spread, [columns] * REPEATS, silent, ""))
        reply = subprocess.run(
            [keras_python, __file__, "keras_side", scratch, cell], capture_output=True, check=True
        )
        theirs = json.loads(reply.stdout.splitlines()[-1])
        print(
            f"{cell}, {sequence}: {ours['seconds']:.1f} s ({ours['cpu']:.1f} s of CPU), Keras "
            f"{theirs['seconds']:.1f} s "
            f"({theirs['cpu']:.1f}), ratio {theirs['seconds'] / ours['seconds']:.1f}; "
            f"predictions differ by {theirs['difference']:.0e}",
            flush=True,
        )


def main(keras_python):
    from susceptibility import simulate

    from scarline.susceptibility.classes import natural_breaks

    values = np.random.default_rng(0).beta(1, 3, ROWS * REPEATS).astype(np.float32)
    print(f"natural breaks: {timed(lambda: natural_breaks(values))['seconds']:.2f} s", flush=True)
    with tempfile.TemporaryDirectory() as scratch:
        simulate(scratch, 664)
        networks(Path(scratch), Path(scratch), keras_python)


if __name__ == "__main__":
    keras_side(*sys.argv[2:]) if sys.argv[1] == "keras_side" else main(sys.argv[1])
