"""The cases of `scarline susceptibility`: simulated factors, beside elapid applying the paper's forest."""

import time
from importlib.util import find_spec
from pathlib import Path

from timing import Case, apart

SIDES = 664, 2100, 6640
SIDE = SIDES[1]  # the paper's size
NAMES = ["altitude", "slope", "twi", "wind_effect", "temperature", "rainfall", "wind_speed", "dist_roads"]
NAMES += ["dist_settlements", "ndvi", "aspect", "land_cover"]


def simulate(folder, side):
    """Twelve factors with detail at every scale, and fires that follow three of them."""
    import numpy as np
    import rasterio
    from affine import Affine
    from scipy.ndimage import gaussian_filter

    random, folder, side = np.random.default_rng(0), Path(folder) / "factors", int(side)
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
        whole = np.pad(values, (0, max(side - SIDE, 0)), "wrap")[:side, :side]
        place = {"crs": "EPSG:32639", "transform": Affine(30, 0, 400_000, 0, -30, 3_400_000), "tiled": True}
        with rasterio.open(
            folder / f"{name}.tif", "w", "GTiff", *whole.shape, 1, dtype=whole.dtype, **place
        ) as file:
            file.write(whole, 1)


def elapid_side(folder):
    """Only applying the forest is timed: not starting Python, importing or training."""
    import elapid
    import numpy as np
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
    start = time.perf_counter()
    elapid.apply_model_to_rasters(forest, paths, str(folder / "elapid.tif"), **options)
    return time.perf_counter() - start


def write_model(folder):
    import scarline

    simulate(folder, SIDE)
    scarline.map_susceptibility(Path(folder, "fires.tif"), Path(folder, "factors")).save(
        Path(folder, "trained")
    )


def cases(data):
    def case(feature, size, amount, options, make=None, peer=None, folder=""):
        return Case(
            feature,
            size,
            amount,
            "susceptibility",
            options,
            make,
            function="map_susceptibility",
            peer=peer,
            folder=folder,
            peer_is_library=True,
        )

    catalonia = data / "susceptibility/catalonia_1km"
    options = {"fires": catalonia / "fire_perimeters_1986_2024.gpkg", "factors": catalonia / "factors"}
    yield case("Susceptibility", "Catalonia at 1 km", None, options)
    options = {"fires": "fires.tif", "factors": "factors"}
    for side in SIDES:
        yield case(
            "Susceptibility",
            f"{side:,}² cells",
            side**2,
            options,
            (write_model,) if side == SIDE else (simulate, side),
            folder=f"factors {side}",
        )
    elapid = ("elapid", lambda folder: float(apart(elapid_side, folder))) if find_spec("elapid") else None
    options = {"model": f"../factors {SIDE}/trained/model.scarline", "factors": "factors"}
    for side in SIDES:
        peer = elapid if side < SIDES[-1] else None
        yield case(
            "Susceptibility, saved model", f"{side:,}² cells", side**2, options, None, peer, f"factors {side}"
        )
