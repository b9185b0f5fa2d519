"""Fails if a module includes one that comes after it in ORDER, or crosses between the workers and their parent."""

import re
import sys
from pathlib import Path

ORDER = """
    kernels/cpu kernels/cuda
    report/base report/input report/record report/catalog report/stats report/sign report/trust report/console
    report/verdict/baselines report/verdict/cabling report/verdict/node report/verdict/fabric report/verdict/fleet
    report/cost report/load report/compare report/decide report/import report/export report/render
    tuning tuning/host tuning/knobs tuning/journal tuning/profiles
    suite suite/worker/protocol suite/worker/harness suite/worker/probes
    suite/plan suite/config suite/inventory suite/health suite/cabling suite/run/supervisor suite/run
    suite/cluster/campaign suite/cluster suite/bmc/protocol suite/bmc
    suite/serve/protocol suite/serve suite/cloud suite/tpm suite/boot suite/cli
""".split()
WORKERS = {"kernels/cpu", "kernels/cuda", "suite/worker/harness", "suite/worker/probes"}
# Probes measure; they never judge.
FOR_WORKERS = WORKERS | {"report/base", "report/record", "report/catalog", "report/stats", "tuning/host", "suite", "suite/worker/protocol"}


def module_of(path: str) -> str:
    """The deepest listed folder that holds the file. A layer's own entry covers only the files directly in it."""
    folders = [folder.as_posix() for folder in Path(path).parents]
    return next((folder for folder in folders if "/" in folder and folder in ORDER), folders[0])


def fault(user: str, used: str) -> str | None:
    for module in (user, used):
        if module not in ORDER:
            return f"{module} is no module. Give it a place in ci/includes.py"
    if user in WORKERS and used not in FOR_WORKERS:
        return f"a worker's code may not use {used}"
    if user not in WORKERS and used in WORKERS:
        return f"{used} is for the workers alone"
    return f"{user} may not use {used}, which comes after it" if ORDER.index(used) > ORDER.index(user) else None


def main(top: Path) -> int:
    faults = []
    for folder in ("kernels", "report", "suite", "tuning"):
        for file in sorted(file for file in (top / folder).rglob("*") if file.suffix in (".h", ".cpp", ".cu")):
            name = file.relative_to(top).as_posix()
            for number, line in enumerate(file.read_text().splitlines(), 1):
                included = re.match(r'\s*#\s*include "([^"]+)"', line)
                if included and (why := fault(module_of(name), module_of(included[1]))):
                    faults.append(f"{name}:{number}: {why}.\n")
    sys.stderr.writelines(faults)
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1] if sys.argv[1:] else ".")))
