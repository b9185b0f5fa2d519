"""`assay tune`, on captured trees only. The boot test tunes a real kernel."""

import itertools
import json
import os
import signal

from helpers import BUILD, NOBODY, SHARED, assay, assay_json, install_copy, needs_shared, sh, unpack

CPU = "sys/devices/system/cpu"
KNOBS = {
    f"{CPU}/smt/control": "on",
    f"{CPU}/cpu0/cpufreq/scaling_governor": "powersave",
    f"{CPU}/cpu1/cpufreq/scaling_governor": "schedutil",
    "sys/devices/system/node/node0/meminfo": "Node 0 MemFree: 614400 kB",
    "sys/devices/system/node/node0/hugepages/hugepages-2048kB/nr_hugepages": "3",
    "proc/sys/kernel/numa_balancing": "1",
}


def make_tree(root):
    for name, value in KNOBS.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(value + "\n")
    return root


def values(root):
    return {name: (root / name).read_text().strip() for name in KNOBS}


def test_restore_undoes_tuning_that_was_killed_at_any_write(work):
    root = make_tree(work)
    states = set()
    for write in itertools.count(1):
        env = {"LD_PRELOAD": str(BUILD / "tests/libkill_at_write.so"), "KILL_AT_WRITE": str(write)}
        done = assay("tune", "apply", "latency", "--root", root, env=env)
        states.add(tuple(values(root).values()))
        assert assay("tune", "restore", "--root", root).returncode == 0
        assert values(root) == KNOBS, f"killed at write {write}"
        assert not assay_json("tune", "show", "--root", root)["changes_in_force"]
        if done.returncode != -signal.SIGKILL:
            break
    assert len(states) == 6  # Untouched, then one more for each of the five knobs.


def test_an_unwritable_knob_is_denied_and_the_others_apply(work):
    root = make_tree(work / "root")
    sh("chmod", "-R", "a+rwX", root)
    (root / CPU / "smt/control").chmod(0o444)
    done = assay("tune", "apply", "latency", "--root", root, "--json", program=install_copy(work),
                 under=NOBODY if os.geteuid() == 0 else ())
    outcomes = {change["knob"]: change["outcome"] for change in json.loads(done.stdout)["tuning"]}
    assert done.returncode == 3
    assert (outcomes["smt"], outcomes["governor"], outcomes["io-scheduler"]) == ("denied", "applied", "unsupported")
    assert assay("tune", "restore", "--root", root).returncode == 0
    assert values(root) == KNOBS


@needs_shared
def test_a_real_machines_tree_is_tuned_and_restored(work):
    root = unpack(SHARED / "topology/sysfs/node_exporter-sys.tar.gz", work)
    delivered = assay_json("tune", "show", "--root", root)
    changes = assay_json("tune", "apply", "throughput", "--root", root)["tuning"]
    assert {change["after"] for change in changes if change["knob"] == "governor"} == {"performance"}
    assert assay_json("tune", "show", "--root", root) != delivered
    assay_json("tune", "restore", "--root", root)
    assert assay_json("tune", "show", "--root", root) == delivered
