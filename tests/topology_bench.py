"""Times assay topology on 8,192 adapters: from a saved file, and from ibsim. With an argument, on a small fabric."""

import json
import statistics
import sys
import tempfile
import time
from pathlib import Path

from fabrics import Simulator, fat_tree, large_fabric
from helpers import assay


def timed(title, adapters, *arguments, **options):
    seconds = []
    for _ in range(3):
        start = time.monotonic()
        done = assay("topology", *arguments, "--json", **options)
        seconds.append(time.monotonic() - start)
        found = json.loads(done.stdout)
        assert len(found["adapters"]) == adapters and len(found["findings"]) == 4, found["findings"][:9]
    print(f"| {title} | {statistics.median(seconds):.2f} s | {min(seconds):.2f} to {max(seconds):.2f} s |", flush=True)


def main(work):
    fabric = fat_tree(host_name="gpu{:04}") if sys.argv[1:] else large_fabric()
    adapters = sum(not switch for switch, _, _ in fabric.nodes.values())
    (work / "plan.csv").write_text(assay("topology", fabric.save(work / "healthy.txt"), "--format", "csv").stdout)
    fabric.swap("gpu0007 mlx5_2", 1, "gpu0007 mlx5_5", 1)
    fabric.slow("gpu0040 mlx5_1", 1, "1xEDR")
    fabric.pull("leaf2-3", 43)
    print(f"| {adapters} adapters, {len(fabric.nodes) - adapters} switches | Median of 3 | Range |\n| --- | --- | --- |")
    timed("A saved file", adapters, fabric.save(work / "fabric.txt"))
    timed("The same, with its cabling plan", adapters, work / "fabric.txt", "--cabling-plan", work / "plan.csv")
    with Simulator(work, fabric) as simulator:
        timed("Discovery under ibsim, with one reading of the counters", adapters, "--watch", "0", under=simulator.under)


with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
    main(Path(folder))
