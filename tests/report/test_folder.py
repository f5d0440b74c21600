import json
from pathlib import Path

import pytest

from scarline import InputError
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
