"""Cabling that is read from ibsim and lldpd, and written for slurmctld. Each runs in a private network namespace."""

import json
import subprocess
import time

import pytest
from cluster import Cluster
from fabrics import Simulator, fat_tree
from helpers import ASSAY, NO_NETWORK, assay, findings, load_report, needs_root, sh, write_script

pytestmark = needs_root


def ends_by_rule(found):
    ends = {}
    for finding in found["findings"]:
        ends.setdefault(finding["rule"], []).append([{key: end[key] for key in ("name", "port", "guid")} for end in finding["ends"]])
    return ends


def test_a_healthy_fabric_of_64_nodes_has_no_finding(work):
    with Simulator(work, fat_tree()) as simulator:
        done = assay("topology", "--watch", "0.1", "--json", under=[*simulator.inside, "env", simulator.preload], cwd=work)
    found = json.loads(done.stdout)
    assert (done.returncode, found["findings"], found["unread"]) == (0, [], []) and found["watched_seconds"] > 0
    assert [len(found[key]) for key in ("switches", "adapters", "links")] == [24, 512, 1024]


def test_four_faults_among_64_nodes_are_each_named_by_both_ends_and_no_counter_is_reset(work):
    fabric = fat_tree()
    fabric.swap("gpu07 mlx5_2", 1, "gpu07 mlx5_5", 1)
    fabric.slow("gpu40 mlx5_1", 1, "1xEDR")
    with Simulator(work, fabric) as simulator:
        simulator.tell("Unlink", "leaf2-3", 43)
        simulator.sweep()
        simulator.tell("PerformanceSet", "leaf1-0", 3, "PortCounters.SymbolErrorCounter=7")
        # The second reading of the counters waits for the errors.
        write_script(work / "gate/ibqueryerrors", f"""cd {work}/gate; until [[ ! -e read || -e open ]]; do sleep 0.1; done
touch read; exec ../ib/ibqueryerrors "$@" """)
        watch = [*simulator.inside, "env", f"PATH={work}/gate:{simulator.path['PATH']}", ASSAY, "topology", "--watch", "0.1", "--json"]
        with subprocess.Popen(watch, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as command:
            assert "Watching" in command.stderr.readline()
            simulator.tell("PerformanceSet", "spine5", 9, "PortCounters.SymbolErrorCounter=1200")
            (work / "gate/open").touch()
            found = json.load(command.stdout)
        left = sh(*simulator.under, "ibqueryerrors", "--switch", "--skip-sl", "--threshold-file", "/dev/null", check=False).stdout
    end = fabric.end
    assert command.returncode == 1 and ends_by_rule(found) == {
        "wrong-leaf": [[end("gpu07 mlx5_2", 1), end("leaf1-5", 7)], [end("gpu07 mlx5_5", 1), end("leaf1-2", 7)]],
        "link-degraded": [[end("gpu40 mlx5_1", 1), end("leaf2-1", 8)]],
        "missing-uplink": [[end("leaf2-3", 43), end("spine3", 47)]],
        "switch-port-errors": [[end("leaf1-2", 49), end("spine5", 9)]]}
    assert "SymbolErrorCounter == 1200" in left and "SymbolErrorCounter == 7" in left


def test_without_a_fabric_the_command_says_what_it_tried():
    done = assay("topology", "--watch", "0", under=NO_NETWORK)
    assert done.returncode == 2 and "could not be discovered" in done.stderr and "saved output of ibnetdiscover" in done.stderr


def group_run(cluster, *options, **more):
    return cluster.run("--only", "system.syscall", *options, seconds=0.1, **more)


def announce(cluster):
    """lldpd, as the switch. It ends with its namespace."""
    (cluster.work / "lldpd.conf").write_text("configure system hostname tor1\nconfigure lldp portidsubtype ifname\nconfigure lldp tx-interval 1\n")
    script = f"mount -t tmpfs none /run; exec /usr/sbin/lldpd -d -I {','.join(cluster.hosts)} -O {cluster.work}/lldpd.conf"
    subprocess.Popen(["ip", "netns", "exec", cluster.namespace("switch"), "sh", "-ec", script], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)


def packets_sent(cluster, host):
    return cluster.inside(host, "cat", "/sys/class/net/eth0/statistics/tx_packets").stdout


def test_a_real_lldpd_is_heard_and_nothing_is_sent(work):
    with Cluster(work, 2) as cluster:
        cluster.inside("n2", "sysctl", "net.ipv6.conf.eth0.disable_ipv6=1")
        announce(cluster)
        before = packets_sent(cluster, "n2")
        done = assay("topology", "--json", under=cluster.on("n2"))
        assert packets_sent(cluster, "n2") == before
    assert done.returncode == 0, done.stderr
    assert [(link["a"]["name"], link["b"]["name"], link["b"]["port"]) for link in json.loads(done.stdout)["links"]] == [("n2 eth0", "tor1", "n2")]


@pytest.mark.measures
def test_a_group_hears_its_switch_and_checks_its_plan_but_asks_nothing_unless_told(work):
    (work / "plan.csv").write_text("host,port,switch,switch port\nn1,eth0,tor1,n1\nn2,eth0,tor2,n2\n")
    write_script(work / "bin/ibnetdiscover", f"touch {work}/asked")
    with Cluster(work, 2) as cluster:
        announce(cluster)
        silent = group_run(cluster, env={"PATH": f"{work}/bin:/usr/bin:/usr/sbin"})
        report = group_run(cluster, "--cabling", "discover", "--cabling-plan", work / "plan.csv")
    assert silent["cabling"] is None and load_report(work / "report-0/nodes/n2")["health"]["ports"] == [] and not (work / "asked").exists()
    assert load_report(work / "report-1/nodes/n2")["health"]["ports"][0]["neighbour"]["name"] == "tor1"
    assert [(finding["rule"], finding["subject"]) for finding in report["verdict"]["findings"] if "cabl" in finding["rule"]] == [("cable-misplaced", "n2/eth0")]


@pytest.mark.measures
def test_a_campaign_in_a_slurm_job_takes_its_switches_from_topology_conf_unless_they_are_given(work):
    (work / "topology.conf").write_text("SwitchName=a Nodes=n[1-2],other\nswitchname = b \\\n nodes=n3 # The last\n")
    with Cluster(work, 3) as cluster:
        report = group_run(cluster, "--campaign", "rounds", "--switch", "mine=n2", env={"SLURM_JOB_ID": "1", "SLURM_CONF": f"{work}/slurm.conf"})
    assert [host["leaf"] for host in report["fabric"]["hosts"]] == ["a", "mine", "b"]


def as_infiniband_hosts(cluster, fabric):
    """Gives each host the sysfs of its adapter in the simulator."""
    for host in cluster.hosts:
        port = cluster.work / f"{host}-class/infiniband/ibsim0/ports/1"
        (port / "gids").mkdir(parents=True)
        guid = f"{int(fabric.guid(f'{host} mlx5_0'), 16) + 1:016x}"
        files = {"state": "4: ACTIVE", "link_layer": "InfiniBand", "gids/0": "fe80:0000:0000:0000:" + ":".join(guid[i:i + 4] for i in range(0, 16, 4))}
        for name, text in files.items():
            (port / name).write_text(text + "\n")
    cluster.mounts += f"; cp -a /sys/class/net {cluster.work}/$(hostname)-class; mount --bind {cluster.work}/$(hostname)-class /sys/class"


@pytest.mark.measures
@pytest.mark.parametrize("barred", [False, True])
def test_a_group_finds_its_hosts_by_their_guids_or_says_that_discovery_is_barred(work, barred):
    fabric = fat_tree(hosts=4, rails=1, group=2, spines=2, parallel=1, host_name="n{}")
    fabric.slow("n2 mlx5_0", 1, "1xEDR")
    fabric.nodes = {name: (switch, guid, text if switch else "assay mlx5_0") for name, (switch, guid, text) in fabric.nodes.items()}
    cluster = Cluster(work, 3)
    as_infiniband_hosts(cluster, fabric)
    with cluster, Simulator(work, fabric, cluster.namespace("n1")) as simulator:
        announce(cluster)
        report = group_run(cluster, "--cabling", "discover", env={} if barred else simulator.path)
    assert [member["result"] for member in report["members"]] == ["accept"] * 3
    if barred:
        assert report["verdict"]["result"] == "accept" and "could not be discovered from ibsim0:1" in findings(report, "cabling-unread")[0]["message"]
    else:
        assert [finding["subject"] for finding in findings(report, "link-degraded")] == ["n2/ibsim0:1"] and report["cabling"]["watched_seconds"] > 0
        assert "SwitchName=leaf1-0 Nodes=n[1-2]\nSwitchName=leaf2-0 Nodes=n3\n" in (work / "report-0/topology.conf").read_text()


SLURM = """ClusterName=test
SlurmctldHost=n1
SlurmUser=root
AuthInfo=socket={work}/munge.socket
StateSaveLocation={work}/state
SlurmctldPidFile={work}/slurmctld.pid
MailProg=/bin/true
TopologyPlugin=topology/tree
NodeName=gpu[01-64] NodeAddr=n1 Port=[7001-7064]
PartitionName=all Nodes=ALL
"""


@pytest.mark.full("scale")
def test_a_real_slurmctld_accepts_the_written_topology_conf(work):
    fabric = fat_tree(group=16, spines=2, parallel=1, pod=2, cores=2)
    assert assay("topology", fabric.save(work / "fabric.txt"), "--write-topology-conf", work / "topology.conf").returncode == 0
    (work / "slurm.conf").write_text(SLURM.format(work=work))
    sh("mungekey", "--create", "--keyfile", work / "munge.key")
    with Cluster(work, 1) as cluster, open(work / "daemons.log", "w") as log:
        slurm = [*map(str, cluster.on("n1")), "env", f"SLURM_CONF={work}/slurm.conf"]
        subprocess.Popen([*slurm, "/usr/sbin/munged", "--foreground", "--force", f"--socket={work}/munge.socket", f"--key-file={work}/munge.key",
                          f"--pid-file={work}/munge.pid", f"--seed-file={work}/munge.seed"], stdout=log, stderr=log)
        subprocess.Popen([*slurm, "/usr/sbin/slurmctld", "-D"], stdout=log, stderr=log)
        deadline = time.monotonic() + 120
        while (shown := sh(*slurm, "scontrol", "show", "topology", check=False)).returncode != 0 and time.monotonic() < deadline:
            time.sleep(1)
    log = (work / "daemons.log").read_text()
    switches = {words[0]: words[1:] for words in map(str.split, shown.stdout.splitlines())}
    assert len(switches) == 7 and {"Level=0", "Nodes=gpu[17-32]"} <= set(switches["SwitchName=leaf2-0"]), log
    assert {"Level=2", "Nodes=gpu[01-64]"} <= set(switches["SwitchName=level3-1"])
    assert [line for line in log.lower().splitlines() if ("error" in line or "warning" in line) and ("switch" in line or "topology" in line)] == []
