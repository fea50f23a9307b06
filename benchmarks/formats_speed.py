"""Time `canovix clean` and `canovix tables` on the same rows as CSV, JSON and XML, as whole processes."""

import argparse
import tempfile

from ingest_speed import CANOVIX, in_child, timed

WRITE = """
from shapes import *
rows = rows_of(SHAPES["companies"], 0, {rows})
rows.write_csv("{stem}.csv")
rows.write_json("{stem}.json")
fields = [pl.format(f"<{{name}}>{{{{}}}}</{{name}}>", name) for name in rows.columns]
records = rows.select(pl.format("<firma>{{}}</firma>", pl.concat_str(fields)).str.join("\\n")).item()
Path("{stem}.xml").write_text(f"<firme>{{records}}</firme>", "utf-8")
"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="*", default=[1_000, 500_000])
    for rows in parser.parse_args().rows:
        with tempfile.TemporaryDirectory() as scratch:
            in_child(WRITE.format(rows=rows, stem=f"{scratch}/firms"))
            for suffix in ("csv", "json", "xml"):
                for command in (["clean", "-o", f"{scratch}/out.parquet"], ["tables"]):
                    timing = timed([CANOVIX, *command, f"{scratch}/firms.{suffix}"])
                    print(f"{rows:>9,} rows, {suffix:5}{command[0]:7}{timing.seconds:6.2f} s{timing.megabytes:6.0f} MB")


if __name__ == "__main__":
    main()
