"""Running the SQL predicates that a language model proposes, which cannot be trusted.

A child process runs them. It can open no file or socket, and has a cap on its memory and its time. It reads the table
from its standard input, and writes one line of JSON for each predicate as it finishes.
"""

import base64
import json
import os
import resource
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa

from canovix_assets.normalize.buffers import Flags

MEMORY_BYTES = 2 * 1024**3
_LOCKED_DOWN: dict[str, Any] = {
    "enable_external_access": False,
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "python_enable_replacements": False,
    "memory_limit": "1GB",
    "threads": 2,
}


def run_confined(cells: pa.Table, predicates: Sequence[str], seconds: float) -> list[Flags | str]:
    """For each predicate, the rows for which it is true, or why it could not be run."""
    with tempfile.TemporaryFile() as file:
        with pa.ipc.new_stream(file, cells.schema) as writer:
            writer.write_table(cells)
        file.seek(0)
        command = [sys.executable, "-P", "-m", __name__, *map(json.dumps, predicates)]
        # The parent's environment holds keys.
        environment = {"PYTHONPATH": os.pathsep.join(filter(None, sys.path)), "OPENBLAS_NUM_THREADS": "1"}
        try:
            output = subprocess.run(command, stdin=file, env=environment, capture_output=True, timeout=seconds).stdout
            unfinished = "its process stopped, perhaps for lack of memory"
        except subprocess.TimeoutExpired as late:
            output, unfinished = late.stdout or b"", f"it took more than {seconds:g} s"
    results = [_decoded(json.loads(line), len(cells)) for line in output.split(b"\n")[:-1]]
    return results + [unfinished] * (len(predicates) - len(results))


def _decoded(result: dict[str, str], height: int) -> Flags | str:
    if "fault" in result:
        return result["fault"]
    return np.unpackbits(np.frombuffer(base64.b64decode(result["rows"]), np.uint8), count=height).view(bool)


def _serve(predicates: Sequence[str]) -> None:
    import duckdb

    cells = pa.ipc.open_stream(sys.stdin.buffer).read_all()
    connection = duckdb.connect(config=_LOCKED_DOWN)
    connection.register("t", cells.append_column("_index", pa.array(np.arange(len(cells)))))
    connection.execute("SET lock_configuration = true")

    def rows_where(predicate: str) -> dict[str, str]:
        is_true = np.zeros(len(cells), bool)
        try:
            # Parsed as one expression, so it can neither end the query nor add a statement.
            chosen = connection.table("t").filter(duckdb.SQLExpression(predicate)).select("_index")
            is_true[chosen.fetchnumpy()["_index"]] = True
        # Whatever one predicate raises, the next must still run.
        except Exception as fault:
            return {"fault": str(fault).partition("\n")[0][:150] or "it ran out of memory"}
        return {"rows": base64.b64encode(np.packbits(is_true).tobytes()).decode()}

    # A first query makes DuckDB import all that it needs while files can still be opened.
    rows_where("_index IN (SELECT min(_index) FROM t) AND _index < 1")
    _confine(cells.nbytes)
    for predicate in predicates:
        print(json.dumps(rows_where(predicate)), flush=True)


def _confine(table_bytes: int) -> None:
    """DuckDB's own switches are the first fence. These hold even if one of those has a hole."""
    caps = {resource.RLIMIT_DATA: table_bytes + MEMORY_BYTES, resource.RLIMIT_NOFILE: 0}
    for kind, cap in (caps | {resource.RLIMIT_FSIZE: 0, resource.RLIMIT_CORE: 0}).items():
        with suppress(ValueError):  # A lower cap is already in force.
            resource.setrlimit(kind, (cap, cap))


if __name__ == "__main__":
    _serve([json.loads(argument) for argument in sys.argv[1:]])
