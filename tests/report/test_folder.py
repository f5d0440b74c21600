import json
from pathlib import Path

import pytest

from scarline import InputError
from scarline.cli import app
from scarline.report.folder import MANIFEST, output_folder


def write(folder, job="forecast", **files):
    with output_folder(folder, job) as fresh:
        for name, text in files.items():
            (fresh / name).write_text(text)


def contents(folder):
    return {path.name: path.read_text() for path in folder.iterdir() if path.name != MANIFEST}


def test_a_rerun_replaces_its_own_files_and_no_others(tmp_path):
    write(tmp_path, a="1", b="1")
    (tmp_path / "notes").write_text("mine")
    write(tmp_path, a="2")
    assert contents(tmp_path) == {"a": "2", "notes": "mine"}


def test_a_users_file_or_another_jobs_results_are_never_overwritten(tmp_path):
    write(tmp_path, a="1")
    (tmp_path / "b").write_text("mine")
    with pytest.raises(InputError, match="not written by scarline"):
        write(tmp_path, a="2", b="2")
    with pytest.raises(InputError, match="scarline forecast"):
        write(tmp_path, job="factors", c="2")
    assert contents(tmp_path) == {"a": "1", "b": "mine"}


def test_a_full_disk_leaves_the_earlier_results(tmp_path):
    write(tmp_path, a="1")
    with pytest.raises(InputError, match="No space"), output_folder(tmp_path, "forecast") as fresh:
        (fresh / "a").write_text("half")
        raise OSError(28, "No space left on device")
    assert contents(tmp_path) == {"a": "1"}


@pytest.mark.parametrize("move", range(5))
def test_an_interruption_at_any_move_leaves_the_earlier_results(tmp_path, monkeypatch, move):
    write(tmp_path, a="1", b="1")
    replace, calls = Path.replace, iter(range(99))

    def interrupted(self, target):
        if next(calls) == move:
            raise KeyboardInterrupt
        return replace(self, target)

    monkeypatch.setattr(Path, "replace", interrupted)
    with pytest.raises(KeyboardInterrupt):
        write(tmp_path, a="2", c="2")
    assert contents(tmp_path) == {"a": "1", "b": "1"}


def test_an_edited_manifest_cannot_reach_outside_the_folder(tmp_path):
    (tmp_path / "precious").write_text("mine")
    write(tmp_path / "out", a="1")
    names = ["a", "../precious", str(tmp_path / "precious")]
    (tmp_path / "out" / MANIFEST).write_text(
        json.dumps({"format_version": 1, "job": "forecast", "files": names})
    )
    write(tmp_path / "out", a="2")
    assert (tmp_path / "precious").read_text() == "mine"


def test_what_a_gis_left_beside_a_replaced_file_goes_with_it(tmp_path):
    write(tmp_path, **{"a.gpkg": "1", "b.tif": "1", "gone.tif": "1"})
    for name in ("a.gpkg-wal", "a.gpkg-shm", "b.tif.aux.xml", "gone.tif.ovr", "my.tif.aux.xml", "b.qml"):
        (tmp_path / name).write_text("gis")
    write(tmp_path, **{"a.gpkg": "2", "b.tif": "2"})
    assert contents(tmp_path) == {"a.gpkg": "2", "b.tif": "2", "my.tif.aux.xml": "gis", "b.qml": "gis"}


def test_a_rerun_removes_only_the_folders_that_it_empties(tmp_path):
    with output_folder(tmp_path, "factors") as fresh:
        for name in ("daily/rain", "shared"):
            (fresh / name).mkdir(parents=True)
            (fresh / name / "a.tif").touch()
    (tmp_path / "shared" / "notes").touch()
    (tmp_path / "mine").mkdir()
    write(tmp_path, "factors", a="2")
    assert {path.name for path in tmp_path.rglob("*")} == {MANIFEST, "a", "mine", "shared", "notes"}


def test_a_failed_run_leaves_no_new_folder(tmp_path):
    with pytest.raises(KeyboardInterrupt), output_folder(tmp_path / "a" / "b", "burns"):
        raise KeyboardInterrupt
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "command",
    ["forecast no.csv", "burns --dnbr no", "factors --dem no", "susceptibility", "prepare no", "evaluate no"],
)
def test_an_unusable_folder_is_refused_before_any_input_is_read(tmp_path, command):
    write(tmp_path / "taken", "fetch dem", a="1")
    (tmp_path / "site").mkdir()
    (tmp_path / "site" / "index.html").touch()
    for out, message in {
        "taken": "results of `scarline fetch dem`",
        "taken/a/below": "a file is in the way",
        "site": "not written by scarline",
        "caf\udce9": "UTF-8",
    }.items():
        with pytest.raises(InputError, match=message):
            app([*command.split(), "--out", str(tmp_path / out)])
    assert {path.name for path in tmp_path.iterdir()} == {"taken", "site"}
