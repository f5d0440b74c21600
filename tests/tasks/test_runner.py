import socket
import sys
import time
from itertools import count, islice
from pathlib import Path

import numpy as np
import pytest
import task_work
from dask_cluster import DaskCluster

from scarline import InputError
from scarline.progress import silent
from scarline.tasks import open_runner
from scarline.tasks.results import InterruptionError
from scarline.threads import map_in_threads


@pytest.fixture(params=["here", "cluster"])
def scheduler(request):
    return None if request.param == "here" else request.getfixturevalue("cluster").address


def test_results_come_in_order_with_progress(scheduler):
    steps = []
    with open_runner(scheduler, lambda *step: steps.append(step)) as runner:
        results = list(runner.map(task_work.scaled, range(20), 0.5, step="Scaling"))
    assert [result["number"] for result in results] == list(range(20))
    np.testing.assert_array_equal(results[7]["maps"][0], np.full((2, 3), 3.5, np.float32), strict=True)
    assert steps == [("Scaling", done, 20) for done in range(21)]


def test_tasks_are_drawn_only_a_few_ahead(scheduler):
    endless = count()
    with open_runner(scheduler, threads=2) as runner:
        list(islice(runner.map(task_work.scaled, endless, 1, step=""), 5))
    assert next(endless) <= 11


def test_a_tasks_refusal_stays_one_message(scheduler):
    with pytest.raises(InputError, match=r"^Tile 3 is damaged\.$"), open_runner(scheduler) as runner:
        list(runner.map(task_work.refuse, range(9), 3, step=""))


def test_a_long_task_gives_up_when_the_run_ends():
    pieces = []

    def long_or_short(_, count):
        return map_in_threads(lambda piece: pieces.append(time.sleep(0.01)), range(count), silent, "")

    with open_runner(threads=2) as runner:
        next(runner.map(long_or_short, [5, 1000], None, step=""))
    assert 5 <= len(pieces) < 1000


def test_each_worker_unpacks_shared_data_once(cluster):
    with open_runner(cluster.address) as runner:
        assert set(runner.map(task_work.times_unpacked, range(20), task_work.Counted(), step="")) == {1}


def test_workers_find_a_relative_path(cluster, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("note.txt").write_text("seen")
    with open_runner(cluster.address) as runner:
        assert list(runner.map(task_work.read, [1], Path("note.txt"), step="")) == ["seen 1"]


def test_a_killed_worker_loses_nothing(cluster):
    results = []
    with open_runner(cluster.address) as runner:
        for result in runner.map(task_work.slowly, range(30), 0.05, step=""):
            results.append(result)
            if len(results) == 10:
                cluster.kill_worker()
    assert [number for number, _ in results] == list(range(30))
    assert len({process for _, process in results}) == 2


def test_a_worker_that_joins_midway_takes_part_and_keeps_nothing(cluster):
    from distributed import Client

    cluster.kill_worker()
    processes = set()
    with open_runner(cluster.address) as runner:
        for number, process in runner.map(task_work.slowly, range(30), 0.03, step=""):
            processes.add(process)
            if number == 1:
                cluster.staff()
    assert len(processes) == 2
    with Client(cluster.address, set_as_default=False) as client:
        assert "scarline" not in str(client.run(lambda dask_worker: list(dask_worker.plugins)))


def interrupt(folder, note, after=4):
    with pytest.raises(KeyboardInterrupt), open_runner(keep_in=folder) as runner:
        list(islice(runner.map(task_work.read, range(9), note, step=""), after))
        raise KeyboardInterrupt


def finish(folder, note, scheduler=None):
    with open_runner(scheduler, keep_in=folder) as runner:
        assert list(runner.map(task_work.read, range(9), note, step="")) == [
            f"{note.read_text()} {number}" for number in range(9)
        ]
    return runner.resumed


@pytest.fixture
def note(tmp_path):
    (tmp_path / "note.txt").write_text("old")
    return tmp_path / "note.txt"


def test_an_interrupted_run_resumes_anywhere_and_cleans_up(scheduler, tmp_path, note):
    interrupt(tmp_path, note)
    assert finish(tmp_path, note, scheduler) == 4
    assert list(tmp_path.iterdir()) == [note]


def test_nothing_is_reused_after_an_input_changes(tmp_path, note):
    interrupt(tmp_path, note)
    note.write_text("newer")
    assert finish(tmp_path, note) == 0


def test_nothing_is_reused_by_another_version(tmp_path, note, monkeypatch):
    interrupt(tmp_path, note)
    monkeypatch.setattr("scarline.tasks.fingerprints.version", lambda name: "99")
    assert finish(tmp_path, note) == 0


def test_damaged_results_are_made_again(tmp_path, note):
    interrupt(tmp_path, note)
    cut, altered, *_ = tmp_path.glob(".*/*.npz")
    cut.write_bytes(cut.read_bytes()[:100])
    altered.write_bytes(altered.read_bytes().replace(b"old", b"odd"))
    assert finish(tmp_path, note) == 2


def test_a_missing_extra_names_the_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "scarline.tasks.cluster", None)
    with pytest.raises(InputError, match=r"pip install 'scarline\[cluster\]'"), open_runner("127.0.0.1:1"):
        pass


@pytest.fixture
def impatient(monkeypatch):
    pytest.importorskip("distributed")
    for name in ("CONNECT_S", "WITHOUT_WORKERS_S", "LOOK_EVERY_S"):
        monkeypatch.setattr(f"scarline.tasks.cluster.{name}", 1)


@pytest.mark.parametrize("form", ["tcp://127.0.0.1:{}", "nonsense://127.0.0.1:{}"])
def test_an_unreachable_scheduler_is_named(impatient, form):
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        address = form.format(unanswered.getsockname()[1])
        with (
            pytest.raises(InputError, match=f"No Dask scheduler answers at '{address}'"),
            open_runner(address),
        ):
            pass


def test_a_cluster_without_workers_or_scheduler_says_so(impatient, tmp_path):
    own = DaskCluster(tmp_path)
    try:
        with pytest.raises(InputError, match="has no workers"), open_runner(own.address):
            pass
        for fail, message in [(own.kill_worker, "lost all its workers"), (own.stop, "Lost the scheduler")]:
            own.staff(1)
            with pytest.raises(InputError, match=message), open_runner(own.address) as runner:
                for number, _ in runner.map(task_work.slowly, range(50), 0.05, step=""):
                    if number == 2:
                        fail()
    finally:
        own.stop()


def refuse(folder, note, error=InputError):
    with pytest.raises(error), open_runner(keep_in=folder) as runner:
        list(runner.map(task_work.read, range(9), note, step=""))
        raise error


def test_a_refusal_leaves_nothing_of_its_own(tmp_path, note):
    refuse(tmp_path / "new" / "out", note)
    assert list(tmp_path.iterdir()) == [note]


def test_a_refusal_spares_what_an_interruption_left(tmp_path, note):
    refuse(tmp_path, note, InterruptionError)
    refuse(tmp_path, note)
    assert finish(tmp_path, note) == 9
