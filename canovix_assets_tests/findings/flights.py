"""Made-up flight times by website, where some sites copy a feed with its mistakes."""

import random
from typing import NamedTuple


class Feed(NamedTuple):
    sites: int
    #: How often the feed has an actual time wrong, and how often each of its sites adds a slip of its own.
    mistakes: float
    slips: float


def independent(sites, slips):
    return [Feed(1, 0, slips)] * sites


WORLDS = {
    "exact sites against loose copies": [Feed(12, 0, 0), Feed(12, 0.6, 0.08), Feed(8, 0.5, 0.08), *independent(6, 0.4)],
    "one large wrong feed": [Feed(18, 0.5, 0.05), *independent(6, 0.1), *independent(6, 0.4)],
    "several feeds": [*(Feed(5, share, 0.04) for share in (0.1, 0.3, 0.5, 0.7)), *independent(10, 0.25)],
    "few right sites": [Feed(3, 0, 0.01), Feed(14, 0.7, 0.1), Feed(10, 0.7, 0.1), *independent(4, 0.5)],
    "few sites": [Feed(4, 0.4, 0.06), *independent(5, 0.15)],
}
#: Planned times are wrong far less often than actual ones.
FACTS = {"sched_dep": 0.1, "act_dep": 1, "sched_arr": 0.3, "act_arr": 1}


def flight_times(feeds, seed):
    """The table by column, and the (column, row) of each cell that is wrong."""
    chance = random.Random(seed)
    truth = {}
    for number in range(100):
        leaves = chance.randrange(300, 1100, 5)
        lands = leaves + chance.randrange(60, 240, 5)
        times = leaves, leaves + chance.randrange(-5, 30), lands, lands + chance.randrange(-15, 30)
        truth[f"RO-{1000 + 13 * number}-OTP"] = dict(zip(FACTS, times, strict=True))
    table, wrong = {name: [] for name in ("site", "flight", *FACTS)}, set()
    for feed in feeds:
        fed = {flight: _spoiled(times, feed.mistakes, chance) for flight, times in truth.items()}
        for _ in range(feed.sites):
            site = "".join(chance.choices("abcdefghijklmnoprstuvz", k=9))
            omitted = chance.choice([(), (), (), ("sched_dep", "sched_arr")])
            coverage = chance.uniform(0.4, 1)
            for flight in (flight for flight in truth if chance.random() < coverage):
                for name, minute in _spoiled(fed[flight], feed.slips, chance).items():
                    table[name].append("" if name in omitted else f"{minute // 60}:{minute % 60:02}")
                    if name not in omitted and minute != truth[flight][name]:
                        wrong.add((name, len(table["site"])))
                table["site"].append(site)
                table["flight"].append(flight)
    return table, wrong


def _spoiled(times, share, chance):
    errors = [-16, -12, -9, -7, -4, -2, -1, 1, 1, 2, 5, 8, 11, 14, 19]
    return {
        name: minute + chance.choice(errors) * (chance.random() < share * FACTS[name]) for name, minute in times.items()
    }
