"""Ways to harm a load, and what a reader must see meanwhile."""

import json
import os
import random
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from threading import Event

import duckdb
import pytest

from canovix_assets_tests.editions import edition, loaded, served
from canovix_assets_tests.seeded import EFFORT

SUMMARY = "SELECT _release, count(*), min(amount), max(amount), any_value(typeof(amount)) FROM silver.d GROUP BY 1"


@cache
def unprivileged():
    """What to put before a command so that permissions bind it. Root ignores them unless it gives up that power."""
    prefix = ["setpriv", "--bounding-set", "-dac_override"]
    can_give_up = os.geteuid() == 0 and shutil.which("setpriv") and not subprocess.run([*prefix, "true"]).returncode
    return prefix if can_give_up else []


@contextmanager
def fork_server(*imports):
    command = [*unprivileged(), sys.executable, "-m", "canovix_assets_tests.faults.fork_server", *imports]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as server:

        def run(*orders):
            print(json.dumps(orders), file=server.stdin, flush=True)
            return json.loads(server.stdout.readline())

        yield run


def kill_points(forked, order, change, how_many):
    """Seeded points, spread over all of the effects that the order has when it runs to its end."""
    change(0)
    (whole,) = forked({**order, "kill_at": 0})
    assert whole["code"] == 0, whole["err"]
    points = range(1, int(whole["err"].split()[-1]) - 10)
    return random.Random(9).sample(points, min(how_many * EFFORT, len(points)))


def kill_loads(project, forked, order, how_many, every, recover):
    """Kills loads of new editions beside a reader, and returns how many died of how many were run.

    Most kills fall on what earlier ones left behind. After `every` so many, `recover` must load the same edition.
    """
    loaded(project, "single", {"f": 0})

    def change(number):
        project.write("data/d/f.csv", edition(number + 1))

    points, amount, kills = kill_points(forked, order, change, how_many), 1, 0
    with reader_running(project, releases=1):
        for number, point in enumerate(points, 1):
            change(number)
            (killed,) = forked({**order, "kill_at": point})
            assert killed["code"] in (0, -signal.SIGKILL), killed["err"]
            kills += killed["code"] != 0
            before, amount = amount, served(project)["current"]
            assert amount in (before, number + 1)
            if number % every == 0:
                recover(amount := number + 1)
    return kills, len(points)


@contextmanager
def read_only(home):
    if os.geteuid() == 0 and not unprivileged():
        pytest.skip("root cannot give up its power here")
    home.close()
    subprocess.run(["chmod", "-R", "a-w", home.path], check=True)
    try:
        yield
    finally:
        subprocess.run(["chmod", "-R", "u+w", home.path], check=True)


@contextmanager
def disk_full(home, room):
    """Leaves so many bytes free on a `small_disk`."""
    home.close()
    with (filler := home.path / "filler").open("wb") as stream:
        os.posix_fallocate(stream.fileno(), 0, shutil.disk_usage(home.path).free - room)
    try:
        yield
    finally:
        filler.unlink()


def assert_whole(summary, releases):
    assert len(summary) == releases
    assert all(rows == 4 and least == most for _, rows, least, most, _ in summary), summary


def from_file(home):
    # Attached, because connections to one path in one process would share the file as it was first opened.
    with duckdb.connect() as client:
        client.execute(f"ATTACH '{home.path}/warehouse.duckdb' AS w (READ_ONLY); USE w")
        return sorted(client.execute(SUMMARY).fetchall())


@contextmanager
def reader_running(project, releases):
    done = Event()

    def read():
        while not done.wait(0.15):
            assert_whole(project.query(SUMMARY), releases)
            assert_whole(from_file(project.home), releases)

    with ThreadPoolExecutor(1) as pool:
        reading = pool.submit(read)
        try:
            yield
        finally:
            done.set()
        reading.result()
