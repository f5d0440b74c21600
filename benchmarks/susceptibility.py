"""Time susceptibility mapping on simulated factors of the paper's size, beside Keras and elapid.

Usage: python benchmarks/susceptibility.py SCRATCH [--keras PYTHON] [--elapid] [--large]

`--keras` names a Python that has TensorFlow, `--elapid` needs elapid importable here, and `--large` also maps
ten times the cells, which takes 3 GB of SCRATCH.
"""

import argparse
import json
import os
import subprocess
import sys
import time
from dataclasses import asdict
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np

SIDE, LARGE_SIDE, KERAS_BATCH, ROWS = 2100, 6640, 8192, 8192 * 27
REPEATS = 20  # of ROWS, to make 4.4 million cells
NAMES = ["altitude", "slope", "twi", "wind_effect", "temperature", "rainfall", "wind_speed", "dist_roads"]
NAMES += ["dist_settlements", "ndvi", "aspect", "land_cover"]


def timed(work):
    wall, cpu = time.perf_counter(), time.process_time()
    work()
    return {"seconds": time.perf_counter() - wall, "cpu": time.process_time() - cpu}


def command(name, *arguments):
    start = time.perf_counter()
    process = subprocess.Popen(list(map(str, arguments)), stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{name} failed.")
    seconds, cpu = time.perf_counter() - start, usage.ru_utime + usage.ru_stime
    print(f"{name}: {seconds:.1f} s, {cpu:.1f} s of CPU, {usage.ru_maxrss / 2**20:.2f} GB", flush=True)
    return seconds


def simulate(folder, side):
    """Twelve factors with detail at every scale, and fires that follow three of them."""
    import rasterio
    from affine import Affine
    from scipy.ndimage import gaussian_filter

    random, folder = np.random.default_rng(0), Path(folder) / "factors"
    folder.mkdir(parents=True, exist_ok=True)

    def texture(*sizes):
        fields = (
            gaussian_filter(random.standard_normal((SIDE, SIDE), np.float32), size, mode="wrap")
            for size in sizes
        )
        return (
            sum(field / field.std() * size**0.5 for field, size in zip(fields, sizes, strict=True))
            / sum(sizes) ** 0.5
        )

    layers = {name: texture(1.5, 12) for name in NAMES}
    danger = layers["slope"] + layers["temperature"] - layers["rainfall"] + 2 * texture(12)
    layers["aspect"] = layers["aspect"] * 120 % 360
    layers["land_cover"] = np.digitize(layers["land_cover"], [-1.2, -0.5, 0, 0.5, 1.2]).astype(np.uint8)
    layers["../fires"] = (danger > 5).astype(np.uint8)
    for name, values in layers.items():
        whole = np.pad(values, (0, int(side) - SIDE), "wrap")
        place = {"crs": "EPSG:32639", "transform": Affine(30, 0, 400_000, 0, -30, 3_400_000), "tiled": True}
        with rasterio.open(
            folder / f"{name}.tif", "w", "GTiff", *whole.shape, 1, dtype=whole.dtype, **place
        ) as file:
            file.write(whole, 1)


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


def elapid_side(folder):
    """Only applying the forest is timed: not starting Python, importing or training."""
    import elapid
    import rasterio
    from sklearn.ensemble import RandomForestClassifier

    folder = Path(folder)
    paths = sorted(map(str, (folder / "factors").glob("*.tif")))
    burned, random = rasterio.open(folder / "fires.tif").read(1).ravel(), np.random.default_rng(0)
    cells = np.concatenate([random.choice(np.flatnonzero(burned == kind), 6000) for kind in (0, 1)])
    columns = np.column_stack([rasterio.open(path).read(1).ravel()[cells] for path in paths])
    forest = RandomForestClassifier(100, max_depth=10, min_samples_leaf=5, max_samples=0.7, n_jobs=-1)
    forest.fit(columns, burned[cells])
    options = {"predict_proba": True, "count": 2, "quiet": True}
    spent = timed(lambda: elapid.apply_model_to_rasters(forest, paths, str(folder / "elapid.tif"), **options))
    print(f"elapid, the paper's forest: {spent['seconds']:.1f} s, {spent['cpu']:.1f} s of CPU", flush=True)


def python_side(folder, model):
    from scarline import map_susceptibility

    spent = timed(
        lambda: map_susceptibility(factors=Path(folder) / "factors", model=model).save(
            Path(folder) / "applied"
        )
    )
    print(
        f"apply a saved model, in Python: {spent['seconds']:.1f} s, {spent['cpu']:.1f} s of CPU", flush=True
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scratch", type=Path)
    parser.add_argument("--keras")
    parser.add_argument("--elapid", action="store_true")
    parser.add_argument("--large", action="store_true")
    options = parser.parse_args()

    def apart(*arguments):  # a child's peak memory counts that of its parent, so this process stays small
        subprocess.run([sys.executable, __file__, *map(str, arguments)], check=True)

    scarline = Path(sys.executable).with_name("scarline"), "susceptibility"
    small = options.scratch / str(SIDE)
    for side in [SIDE, LARGE_SIDE] if options.large else [SIDE]:
        folder = options.scratch / str(side)
        if not (folder / "fires.tif").exists():
            apart("simulate", folder, side)
        factors, trained = ("--factors", folder / "factors"), folder / "trained"
        print(f"{side**2:,} cells", flush=True)
        command(
            "train, validate and map", *scarline, *factors, "--fires", folder / "fires.tif", "--out", trained
        )
        if side == SIDE:
            command(
                "apply a saved model", *scarline, *factors, "--model", trained, "--out", folder / "applied"
            )
            apart("python_side", folder, trained)
            if options.elapid:
                apart("elapid_side", folder)
    from scarline.susceptibility.classes import natural_breaks

    values = np.random.default_rng(0).beta(1, 3, SIDE**2).astype(np.float32)
    print(f"natural breaks: {timed(lambda: natural_breaks(values))['seconds']:.2f} s", flush=True)
    if options.keras:
        networks(options.scratch, small, options.keras)


if __name__ == "__main__":
    sides = {work.__name__: work for work in (simulate, keras_side, elapid_side, python_side)}
    sides[sys.argv[1]](*sys.argv[2:]) if sys.argv[1:] and sys.argv[1] in sides else main()
