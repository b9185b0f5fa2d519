import contextlib
import json
import os
import shutil
import signal
import subprocess
from pathlib import Path

import jsonschema
import pytest

TOP = Path(__file__).resolve().parent.parent
BUILD = TOP / "build"
ASSAY = BUILD / "bin/assay"
SHARED = TOP.parent / "shared/data"
SCHEMA = json.loads((TOP / "report/record/report.schema.json").read_text())
VALIDATOR = jsonschema.validators.validator_for(SCHEMA)(SCHEMA)
VALIDATOR.check_schema(SCHEMA)
CPUS = sorted(os.sched_getaffinity(0))
NOBODY = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]
# A command prefix, so that looking up a made-up host asks no name server.
NO_NETWORK = ["unshare", "--user", "--map-current-user", "--net"]

needs_root = pytest.mark.root
needs_two_cpus = pytest.mark.skipif(len(CPUS) < 2, reason="needs two CPUs")
needs_shared = pytest.mark.skipif(not SHARED.is_dir(), reason="../shared/data is absent")


def sh(*command, check=True, env=None, timeout=600, **options):
    preloads = " ".join(str(found["LD_PRELOAD"]) for found in (env or {}, os.environ) if "LD_PRELOAD" in found)
    env = {**os.environ, "PATH": os.environ["PATH"] + ":/usr/sbin", **(env or {}), "LD_PRELOAD": preloads}
    done = subprocess.run(
        [str(word) for word in command], capture_output=True, text=True, env=env, timeout=timeout, **options
    )
    assert not check or done.returncode == 0, f"{command}: {done.returncode}\n{done.stdout}{done.stderr}"
    return done


def processes_in(namespace):
    return [int(pid) for pid in sh("ip", "netns", "pids", namespace, check=False).stdout.split()]


def end_processes_in(namespace):
    # One that is just starting forks after it was listed.
    while processes := processes_in(namespace):
        for process in processes:
            with contextlib.suppress(ProcessLookupError):
                os.kill(process, signal.SIGKILL)


def assay(*arguments, program=ASSAY, under=(), **options):
    return sh(*under, program, *arguments, check=False, **options)


def assay_json(*arguments, **options):
    done = assay(*arguments, "--json", **options)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def undocumented(value, schema, path=""):
    if "$ref" in schema:
        schema = SCHEMA["$defs"][schema["$ref"].split("/")[-1]]
    if isinstance(value, list):
        return {name for item in value for name in undocumented(item, schema["items"], path)}
    if not isinstance(value, dict) or "properties" not in schema:
        return set()
    known = schema["properties"]
    return {f"{path}.{key}" for key in value if key not in known}.union(
        *(undocumented(value[key], known[key], f"{path}.{key}") for key in value if key in known)
    )


def load_report(folder):
    """A folder's report, once its signature and its schema hold."""
    verified = assay("verify", folder, "--key", folder / "signer.pub")
    assert verified.returncode == 0, verified.stdout + verified.stderr
    report = json.loads((folder / "report.json").read_text())
    VALIDATOR.validate(report)
    assert undocumented(report, SCHEMA) == set()
    return report


def run(folder, *arguments, seconds=0.3, grace=60, **options):
    """Runs with short budgets, and returns the report. The exit code must match the verdict."""
    plan = folder / "plan.toml"
    plan.write_text(f"seconds = {seconds}\ngrace = {grace}\n")
    out = folder / f"report-{len(list(folder.glob('report-*')))}"
    done = assay("run", "--plan", plan, "--out", out, *arguments, cwd=folder, **options)
    assert out.is_dir(), done.stderr
    report = load_report(out)
    assert done.returncode == {"accept": 0, "reject": 1, "incomplete": 3}[report["verdict"]["result"]]
    return report


def figures(report, probe, metric=None, **wanted):
    wanted = {"probe": probe, **({"metric": metric} if metric else {}), **wanted}
    return [m for m in report["measurements"] if all(m[key] == value for key, value in wanted.items())]


def findings(report, rule):
    return [finding for finding in report["verdict"]["findings"] if finding["rule"] == rule]


def install_copy(folder):
    """A copy of the built programs, whose workers a test may replace. Returns its assay."""
    for part in ("bin", "libexec"):
        shutil.copytree(BUILD / part, folder / "prefix" / part)
    return folder / "prefix/bin/assay"


def with_cores(work, worker, count):
    """An assay whose worker is told of `count` cores, which are the first two CPUs in turn."""
    program = install_copy(work)
    cpus = f"[range({count}) | {{id: {CPUS[:2]}[. % {len(CPUS[:2])}], core: ., package: 0, numa: 0, kind: 0}}]"
    name = f"libexec/assay/assay-worker-{worker}"
    write_script(work / "prefix" / name, f"""job=$(jq '.resources.cpus = {cpus}' "$1") && echo "$job" >"$1"
exec {BUILD / name} "$1" """)
    return program


def write_script(path, body):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.unlink(missing_ok=True)
    path.write_text("#!/bin/bash\n" + body + "\n")
    path.chmod(0o755)


def unpack(archive, folder):
    sh("tar", "-xf", archive, "-C", folder, "--no-same-owner")
    sh("chmod", "-R", "u+rwX", folder)
    return folder if (folder / "sys").is_dir() else next(folder.iterdir())


def private_mounts(script):
    """A command prefix: runs the script in a mount namespace of its own, then the command."""
    return ["unshare", "--mount", "bash", "-ec", script + '\nexec "$@"', "-"]
