"""The benchmark of assay decide. It fails if a format takes 5 seconds or more."""

import statistics
import sys
import tempfile
import time
from pathlib import Path

from deciding import random_market, write_market
from helpers import ASSAY, sh

ROUNDS = 3
MOST_SECONDS = 5


def main(offers: int = 200, workloads: int = 10) -> int:
    market = random_market(1, offers, workloads, sizes=(1, 2, 4, 8))
    market["months"] = 36
    for offer in market["offers"]:
        price = max(offer["modes"].values())
        offer["modes"] = {"on-demand": price, "spot": 0.5 * price, "committed-1y": 0.7 * price, "committed-3y": 0.5 * price}
    print(f"{offers} offers in 4 modes, {workloads} workloads, 3 years\n\n| Format | Seconds |\n| --- | --- |")
    slowest = 0.0
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
        arguments = write_market(Path(folder), market)
        for kind in ("html", "json", "xlsx"):
            seconds = []
            for number in range(ROUNDS):
                start = time.monotonic()
                sh(ASSAY, "decide", *arguments, "--out", f"{folder}/{number}.{kind}")
                seconds.append(time.monotonic() - start)
            print(f"| {kind} | {statistics.median(seconds):.2f} |")
            slowest = max(slowest, statistics.median(seconds))
    return int(slowest >= MOST_SECONDS)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
