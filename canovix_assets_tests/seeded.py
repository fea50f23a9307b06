"""How hard the seeded tests try. `EFFORT=20 make test` gives each twenty times its usual number of cases."""

import os

from hypothesis import settings

EFFORT = int(os.environ.get("EFFORT") or 1)


def examples(count, **more):
    return settings(derandomize=True, max_examples=count * EFFORT, deadline=None, database=None, **more)


def seeds(count):
    return range(count * EFFORT)
