"""A real Slurm whose two nodes are network namespaces."""

import subprocess
import time

from cluster import Cluster
from helpers import sh

CONFIG = """ClusterName=test
SlurmctldHost=n1
SlurmUser=root
AuthInfo=socket={work}/munge.socket
StateSaveLocation={work}/state
SlurmdSpoolDir={work}/spool-%n
SlurmctldPidFile={work}/slurmctld.pid
SlurmdPidFile={work}/%n.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SlurmdParameters=config_overrides
NodeName=n[1-2] CPUs=1 Sockets=1 CoresPerSocket=1 ThreadsPerCore=1
MailProg=/bin/true
PartitionName=all Nodes=ALL Default=YES
"""


def sbatch(work, command, mounts=None):
    """The command must write the report r. `mounts` has a further mount command for some hosts."""
    (work / "slurm.conf").write_text(CONFIG.format(work=work))
    # No plug-in here uses cgroups, and the namespaces have none mounted.
    (work / "cgroup.conf").write_text(f"CgroupPlugin=cgroup/v1\nCgroupMountpoint={work}\n")
    for host in ("n1", "n2"):
        (work / f"spool-{host}").mkdir()
        (work / f"shm-{host}").mkdir()
    slurm = ["env", f"SLURM_CONF={work}/slurm.conf"]
    sh("mungekey", "--create", "--keyfile", work / "munge.key")
    with Cluster(work, 2) as cluster, open(work / "daemons.log", "w") as log:
        munged = ["/usr/sbin/munged", "--foreground", "--force", f"--socket={work}/munge.socket", f"--key-file={work}/munge.key",
                  f"--pid-file={work}/munge.pid", f"--seed-file={work}/munge.seed"]
        slurmds = [(host, ["sh", "-ec", f"mount --bind {work}/shm-{host} /dev/shm\n{(mounts or {}).get(host, '')}\nexec /usr/sbin/slurmd -D"]) for host in cluster.hosts]
        for host, daemon in [("n1", munged), ("n1", ["/usr/sbin/slurmctld", "-D"]), *slurmds]:
            subprocess.Popen([*map(str, cluster.on(host)), *slurm, *daemon], stdout=log, stderr=log)
            time.sleep(1)
        sh(*cluster.on("n1"), *slurm, "timeout", "300", "sbatch", "--wait", "--nodes=2", f"--output={work}/job.log", "--wrap", command,
           cwd=work, check=False)

    assert (work / "r").is_dir(), "".join(file.read_text() for file in work.glob("*.log"))
