"""Runs commands in processes forked from a warm one, so that a hundred real kills take seconds.

Each line of input is a list of orders to start at once; each line of output says how they ended.
"""

import importlib
import json
import os
import resource
import signal
import sys
import threading
import traceback
from itertools import count

from canovix_assets.cli import main

#: The calls that change the disk or the ledger. A kill falls just before or just after one.
EFFECTS = {"chmod", "commit", "execute", "executemany", "fsync", "mkdir", "rename", "replace", "rmdir", "unlink"}
WARM = "alerts.delivery ingestion.ingest pipeline.load store.warehouse_contents maintenance.copying"


def carry_out(order, report):
    points = count(1)

    def watch(frame, event, called):
        is_effect = event[0] == "c" and event != "call" and called.__name__ in EFFECTS
        if is_effect and not isinstance(getattr(called, "__self__", None), str) and next(points) == order["kill_at"]:
            os.kill(os.getpid(), signal.SIGKILL)

    sys.argv = ["canovix", *order["arguments"]]
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    sys.stderr = os.fdopen(report, "w")
    if "file_size" in order:
        resource.setrlimit(resource.RLIMIT_FSIZE, (order["file_size"], order["file_size"]))
    if "kill_at" in order:
        threading.setprofile(watch)
        sys.setprofile(watch)
    try:
        main.main()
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
    for name in WARM.split():
        importlib.import_module(f"canovix_assets.{name}")
    for line in sys.stdin:
        started = [start(order) for order in json.loads(line)]
        print(json.dumps([finish(*child) for child in started]), flush=True)
