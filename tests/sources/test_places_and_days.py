from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from scarline import InputError
from scarline.boxes import Box
from scarline.sources.wanted import in_words, read_period

hundredths = lambda low, high: st.integers(low * 100, high * 100).map(lambda value: value / 100)  # noqa: E731
boxes = st.builds(
    lambda west, south, width, height: Box.of(
        [west, south, (west + width + 180) % 360 - 180, south + height]
    ),
    hundredths(-180, 180) | hundredths(175, 180),
    hundredths(-90, 80),
    hundredths(0, 10).filter(bool),
    hundredths(0, 10).filter(bool),
)


def size(box):
    return (box.east - box.west) * (box.north - box.south)


@given(boxes, st.sampled_from([0.5, 1, 10]))
def test_halves_and_tiles_share_out_a_box_within_the_services_longitudes(box, step):
    overlaps = [part for tile in box.tiles(step) if (part := box.overlap(tile))]
    for parts in (box.halves(), overlaps):
        assert sum(map(size, parts)) == pytest.approx(size(box), abs=1e-4)
        assert all(-180 <= part.west < part.east <= 180 for part in parts)


@given(boxes)
def test_a_padded_box_holds_the_first(box):
    wider = box.padded(50).snapped(0.25)
    assert wider.holds(box.south, box.west) and wider.holds(box.north, box.east)
    assert wider.east - wider.west < box.east - box.west + 10


def test_the_world_stays_the_world():
    assert Box.of([-180, -90, 180, 90]).padded(50).snapped(0.25).halves() == [(-180, -90, 180, 90)]


@pytest.mark.parametrize(
    "given",
    [
        *(f"2016-01-01{between}2020-12-31" for between in ("/", "..", ",", " to ", " - ", " ", ":")),
        *("2016-2020", " 2016-01/2020-12 ", "20160101/20201231", "2016-1-1/2020"),
        *((2016, 2020), range(2016, 2021), [date(2016, 1, 1), "2020"]),
    ],
)
def test_a_period_reads_the_same_however_it_is_written(given):
    assert in_words(read_period(given, "--dates")) == "2016-01-01 to 2020-12-31"


@pytest.mark.parametrize(
    "given",
    ["", "01/02/2021", "2021/05/01", "2021/05", "2021-13", "2021-02-30", "2016,2018,2020", "0000", "2016-20"],
)
def test_an_unclear_period_is_refused(given):
    with pytest.raises(InputError):
        read_period(given, "--dates")
