"""The cases of the forecast, the briefing, and prepare, train and evaluate."""

import sys
from pathlib import Path

from timing import SCARLINE, Case, measure

IMPORTS = [sys.executable, "-c", "import pandas, xarray, rasterio, onnxruntime"]


def write_detections(folder, generator, *arguments):
    import inputs

    numbers = [int(each) if each.isdecimal() else each for each in arguments]
    getattr(inputs, generator)(*numbers).to_csv(Path(folder, "fires.csv"), index=False)


def write_briefing(folder, detections, yesterday):
    """Yesterday's forecast, and as assets every named place of the Americas north of 14° N."""
    import pandas as pd

    import scarline
    from scarline.spread.briefing.gazetteer import gazetteer

    scarline.forecast(detections, as_of=yesterday).save(Path(folder, "yesterday"))
    places = gazetteer()
    towns = pd.DataFrame({"name": places.names, "latitude": places.latitude, "longitude": places.longitude})
    towns.query("latitude > 14 and longitude < -60").to_csv(Path(folder, "towns.csv"), index=False)


def write_prepared(folder, fires):
    write_detections(folder, "giant_fire", fires)
    measure([SCARLINE, "prepare", "fires.csv", "--out", "prepared"], folder)


def cases(data):
    sets = data / "detections"
    creek, america = sets / "creek_2020/creek_snpp_2020.csv.gz", sets / "north_america_2026"
    yardstick = "Imports", lambda folder: measure(IMPORTS, folder)[0]
    real = [
        ("Creek, one fire", creek, "2020-09-07T15:00Z", "2020-09-08T15:00Z"),
        ("North America, 1,500 fires", america, "2026-08-14T14:00Z", "2026-08-15T14:00Z"),
    ]
    for size, detections, _, as_of in real:
        options = {"detections": detections, "as_of": as_of}
        yield Case("Forecast", size, None, "forecast", options, function="forecast", peer=yardstick)
    for size, detections, yesterday, as_of in real:
        options = {"detections": detections, "as_of": as_of, "previous": "yesterday", "assets": "towns.csv"}
        yield Case(
            "Briefing", size, None, "forecast", options, (write_briefing, detections, yesterday), "forecast"
        )

    def generated(feature, size, amount, *generator, command="forecast"):
        make = write_detections, *generator
        return Case(feature, size, amount, command, {"detections": "fires.csv"}, make, command)

    for rows in (2_000, 20_000, 200_000):
        yield generated("Forecast, global day", f"{rows:,} rows a day", rows, "global_day", sets, rows)
    for fires in (50, 500, 5_000):
        yield generated("Forecast, savanna", f"{fires:,} fires a day", fires, "savanna", fires)
    for km in (20, 63, 200):
        yield generated("Forecast, one fire", f"{km} km across", km**2, "giant_fire", km)
    for days in (3, 30, 300):
        yield generated("Evaluate", f"{days} days of 50 fires", days, "savanna", 50, days, command="evaluate")
    for km in (10, 32, 100):
        yield generated("Prepare", f"one fire, {km} km across", km**2, "giant_fire", km, command="prepare")
    for steps in (3, 30, 300):
        options = {"detections": "prepared", "network": "cnn-bilstm", "steps": steps}
        size = f"{steps} steps"
        yield Case(
            "Train the CNN-BiLSTM", size, steps, "train", options, (write_prepared, 20), folder="prepared"
        )
