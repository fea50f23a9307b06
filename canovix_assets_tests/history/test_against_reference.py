"""Random releases, published in random order, always give the history of a plain model."""

import random
from collections import Counter, defaultdict
from decimal import Decimal

import pytest

from canovix_assets.history import reading
from canovix_assets.store.connection import bare
from canovix_assets_tests.seeded import seeds

FIELDS = ("name", "amount")
#: More can be asked for when history's code changes.


def reference(releases, remove_after):
    """The changes, and after each release its live records and the number of versions that each has had."""
    live, missed, first_seen, versions, changes, states = {}, Counter(), {}, defaultdict(int), [], {}
    for release, (rows, quarantined, partial) in sorted(releases.items()):
        for code, values in rows.items():
            if code not in live:
                changes.append((release, code, "added", None, None, None))
            else:
                moves = zip(FIELDS, live[code][0], values, strict=True)
                changes += [(release, code, "changed", *move) for move in moves if move[1] != move[2]]
            versions[code] += code not in live or live[code][0] != values
            live[code], missed[code] = (values, first_seen.setdefault(code, release), release), 0
        for code in set() if partial else live.keys() - rows.keys() - quarantined:
            missed[code] += 1
            if missed[code] == remove_after:
                changes.append((release, code, "removed", None, None, None))
                del live[code]
        states[release] = dict(live), dict(versions)
    return changes, states


def random_release(luck):
    present = [f"k{number}" for number in range(12) if number == 0 or luck.random() < 0.6]
    quarantined = {code for code in present[1:] if luck.random() < 0.2}
    names, amounts = ["Alfa"] * 4 + ["Beta", None], ["1.5"] * 4 + ["20", "0.25", None]
    rows = {code: (luck.choice(names), luck.choice(amounts)) for code in present if code not in quarantined}
    # A row of one cell can be a section's label.
    rows |= {code: ("Gama", None) for code, values in rows.items() if not any(values)}
    lines = [f"{code};{name or ''};{amount or ''}" for code, (name, amount) in rows.items()]
    lines += [luck.choice([f"{code};Alfa;-1", f"{code};Al;fa;1", f"x;y;{code};1"]) for code in sorted(quarantined)]
    luck.shuffle(lines)
    return (rows, quarantined, luck.random() < 0.25), lines


def as_of(home, release):
    columns = "code, name, amount, _first_seen, _last_seen"
    with bare(home) as connection:
        return sorted(
            connection.sql(f"SELECT {columns} FROM ({reading.records(home, 'firms', release).sql})").fetchall()
        )


@pytest.mark.parametrize("seed", seeds(4))
def test_any_order_of_publishing_gives_the_models_history(firms, seed):
    luck, releases = random.Random(seed), {}
    remove_after, keep = [2, 1, 3][seed % 3], [50, 2][seed % 2]
    firms.configure(history={"remove_after": remove_after, "keep": keep})
    years = [str(year) for year in range(2018, 2024)]
    for release in luck.sample(years + luck.sample(years, 2), 8):
        releases[release], lines = random_release(luck)
        firms.publish(release, *lines, partial=releases[release][2])
        changes, states = reference(releases, remove_after)
        assert Counter(firms.changes()) == Counter(changes)

    final_versions = states[years[-1]][1]
    for release, (live, versions) in states.items():
        if any(final_versions[code] - versions[code] >= keep for code in live):
            with pytest.raises(reading.PastKept):
                as_of(firms.project.home, release)
        else:
            expected = [
                (code, name, amount and Decimal(amount), *seen) for code, ((name, amount), *seen) in live.items()
            ]
            assert as_of(firms.project.home, release) == sorted(expected)
