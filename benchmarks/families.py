"""Draw families from a portal's package list, to be labelled as split or wrongly merged.

    python benchmarks/families.py packages.tsv --seed 2029 --half held-out

Each drawn family is marked with its number, among all the other families of its publisher. Judge it by titles, periods
and upload days. Two packages are one dataset if they are the same table about the same body or programme, for another
period or in a new edition. A family is split if a package outside it is more likely than not its dataset, and wrongly
merged if two inside it are more likely than not different ones. Count doubtful cases apart.
"""

import argparse
import csv
import hashlib
import random
from pathlib import Path

from canovix_assets.sources.families import Family, discover
from canovix_assets.sources.grouping import subject
from canovix_assets.sources.packages import Package


def read_packages(path: Path) -> list[Package]:
    """The list names no files, so every package that has any is taken to hold a table."""
    with path.open(encoding="utf-8") as stream:
        rows = list(csv.DictReader(stream, delimiter="\t", quoting=csv.QUOTE_NONE))
    packages = []
    for row in rows:
        if int(row["num_resources"] or 0):
            publisher = {"name": row["organization"], "title": row["organization_title"]}
            packages.append(Package.from_ckan({**row, "organization": publisher, "resources": [{"url": "a.csv"}]}))
    return packages


def half_of(publisher: str) -> str:
    """`mdrap` has a quarter of the families and the freest titles, so it is needed for tuning."""
    is_held_out = publisher != "mdrap" and hashlib.sha256(publisher.encode()).digest()[0] % 2
    return "held-out" if is_held_out else "tuning"


def described(family: Family) -> str:
    """Its releases, its first upload, and one title for each wording."""
    keys = [member.release or "-" for member in family.members]
    releases = ",".join(keys) if len(keys) < 7 else f"{keys[0]}..{keys[-1]}"
    titles = {subject(package.title): package.title for package, _ in family.members}
    uploaded = min(package.created for package, _ in family.members)[:10]
    return f"[{len(keys)}: {releases}] {uploaded} {' || '.join(titles.values())}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("packages", type=Path)
    parser.add_argument("--seed", type=int, required=True)
    parser.add_argument("--count", type=int, default=50)
    parser.add_argument("--half", choices=["tuning", "held-out"], help="only this half of the publishers")
    options = parser.parse_args()

    packages = [one for one in read_packages(options.packages) if options.half in (None, half_of(one.organization))]
    families = sorted(discover(packages), key=lambda family: (family.title.lower(), family.newest.id))
    several = [family for family in families if len(family.members) > 1]
    drawn = random.Random(options.seed).sample(several, min(options.count, len(several)))
    print(f"{len(drawn)} of {len(several)} families of two or more packages")
    for publisher in sorted({family.newest.organization for family in drawn}):
        print(f"\n{publisher}")
        for family in families:
            if family.newest.organization == publisher:
                print(f"{drawn.index(family) + 1 if family in drawn else '':>3} {described(family)}")


if __name__ == "__main__":
    main()
