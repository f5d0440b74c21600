"""The colours that the pages, the KML and the QGIS styles share."""

import numpy as np

NEW_GROUND_COLOURS = ("#fed976", "#fd8d3c", "#e31a1c", "#800026")
OLD_GROUND_COLOURS = ("#dadaeb", "#b0add3", "#807dba", "#54278f")
ASSET_COLOUR = "#00703c"
# The age in hours up to which each class of detections runs, with its label and colour.
AGES = (
    (12, "Last 12 h", "#111111"),
    (24, "12 to 24 h", "#0b6fa4"),
    (72, "1 to 3 days", "#6fb7b0"),
    (np.inf, "Older", "#b9b4ad"),
)


def age_classes(age_h: np.ndarray) -> np.ndarray:
    return np.searchsorted([hours for hours, _, _ in AGES], age_h, side="right")
