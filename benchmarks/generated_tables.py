"""Counts how many made-up trees of totals, and flat registers, Canovix reads right, refuses or gets wrong.

Usage: python benchmarks/generated_tables.py [--first SEED] [--count 1000]
"""

import argparse
import sys
import tempfile
from collections import Counter
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))
from canovix_assets_tests.layout.generated import register, tree


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--first", type=int, default=0)
    parser.add_argument("--count", type=int, default=1000)
    arguments = parser.parse_args()
    seeds = range(arguments.first, arguments.first + arguments.count)
    with tempfile.TemporaryDirectory() as folder:
        for make in (tree, register):
            outcomes = {seed: make(seed).outcome(Path(folder)) for seed in seeds}
            print(make.__name__, dict(Counter(outcomes.values())))
            for seed, outcome in outcomes.items():
                if outcome != "right":
                    print(f"  {outcome}: seed {seed}, {make(seed).about}")


if __name__ == "__main__":
    main()
