"""Runs loads in processes forked from a warm one, so that a hundred real kills take seconds.

Each line of input is a list of orders to start at once; each line of output says how they ended. An order has the
`arguments` of a command, or the `assets` of a Dagster run.
"""

import importlib
import json
import os
import resource
import signal
import sys
import threading
import traceback
from functools import partial
from itertools import count

from canovix_assets.cli import main

#: The calls that change the disk or a database. A kill falls just before or just after one.
EFFECTS = {"chmod", "commit", "execute", "executemany", "fsync", "mkdir", "rename", "replace", "rmdir", "unlink"}
WARM = "alerts.delivery ingestion.ingest pipeline.load store.warehouse maintenance.backup"


def prepare(order):
    if "arguments" in order:
        sys.argv = ["canovix", *order["arguments"]]
        return main.main
    from canovix_assets_tests.faults.run_worker import create_run, work

    return partial(work, *create_run(order["assets"], order.get("partition")))


def carry_out(order, report):
    points = count(1)

    def watch(frame, event, called):
        is_effect = event[0] == "c" and event != "call" and called.__name__ in EFFECTS
        if is_effect and not isinstance(getattr(called, "__self__", None), str) and next(points) == order["kill_at"]:
            os.kill(os.getpid(), signal.SIGKILL)

    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    sys.stderr = os.fdopen(report, "w")
    try:
        work = prepare(order)
        if "file_size" in order:
            resource.setrlimit(resource.RLIMIT_FSIZE, (order["file_size"], order["file_size"]))
        if "kill_at" in order:
            threading.setprofile(watch)
            sys.setprofile(watch)
        work()
    except SystemExit as stop:
        print(next(points), file=sys.stderr, flush=True)
        os._exit(stop.code or 0)
    except BaseException:
        traceback.print_exc()
        sys.stderr.flush()
        os._exit(70)


def start(order):
    reading, writing = os.pipe()
    if not (child := os.fork()):
        carry_out(order, writing)
    os.close(writing)
    return child, reading


def finish(child, reading):
    with os.fdopen(reading) as report:
        errors = report.read()
    return {"code": os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), "err": errors}


if __name__ == "__main__":
    main.build_app()
    for name in [*(f"canovix_assets.{name}" for name in WARM.split()), *sys.argv[1:]]:
        importlib.import_module(name)
    for line in sys.stdin:
        started = [start(order) for order in json.loads(line)]
        print(json.dumps([finish(*child) for child in started]), flush=True)
