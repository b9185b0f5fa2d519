"""The OCI archive under Apptainer and Buildah, and the manifests on a real kube-apiserver, by the manual's commands."""

import contextlib
import json
import os
import shutil
import time

import pytest
import yaml
from cluster import Cluster
from helpers import ASSAY, NOBODY, TOP, assay_json, figures, load_report, needs_root, needs_two_cpus, sh, write_script
from manual import block
from packages import entering, from_conda, package, start_in, unmeasured

pytestmark = [pytest.mark.full("containers"), needs_root]
REAL_MACHINE = True
MANIFESTS = TOP / "image/kubernetes"
# It checks no field. The operator's own definition is not among the packages that the tests can install.
MPIJOB = {"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition", "metadata": {"name": "mpijobs.kubeflow.org"},
          "spec": {"group": "kubeflow.org", "scope": "Namespaced", "names": {"plural": "mpijobs", "kind": "MPIJob"},
                   "versions": [{"name": "v2beta1", "served": True, "storage": True,
                                 "schema": {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}}]}}


def manifest(name):
    return yaml.safe_load((MANIFESTS / name).read_text())


def mpi_pods():
    return {role: spec["template"] for role, spec in manifest("mpijob.yaml")["spec"]["mpiReplicaSpecs"].items()}


def image_root(work, name):
    sh("skopeo", "copy", "--quiet", f"oci-archive:{package('.oci.tar')}", f"oci:{work}/layout:assay")
    sh("umoci", "raw", "unpack", "--image", f"{work}/layout:assay", work / name)
    for folder in ("dev", "proc", "sys", "etc/assay-key"):
        (work / name / folder).mkdir(exist_ok=True)
    if not (work / "site.key").exists():
        assay_json("keygen", "--out", work / "site")
    shutil.copy(work / "site.key", work / name / "etc/assay-key")
    return work / name


def test_apptainer_runs_the_quick_plan_for_an_ordinary_user(work):
    # The cache may be in a folder that only root can enter.
    apptainer = from_conda("apptainer", "apptainer=1.4")
    closed = next((folder for folder in reversed(apptainer.parents) if not folder.stat().st_mode & 1), None)
    (work / "held").mkdir()
    opening = f"mount --bind {apptainer} {work}/held; mount -t tmpfs -o mode=755 none {closed}; mkdir -p {apptainer}; mount --bind {work}/held {apptainer}" if closed else ""
    shutil.copy(package(".oci.tar"), work / "assay.oci.tar")
    commands = block("containers.md", "apptainer build").replace("--out r\n", "--out r || [ $? = 3 ]\n")
    sh("unshare", "--mount", "sh", "-ec", f'{opening}\nexec "$@"', "-", *NOBODY, "bash", "-ec", commands, cwd=work, timeout=1800,
       env={"PATH": f"{apptainer}/bin:/usr/sbin:/usr/bin", "HOME": str(work), "TMPDIR": str(work)})
    report = load_report(work / "r")
    assert unmeasured(report) == set() and figures(report, "mpi.allreduce", outcome="measured") and figures(report, "cpu.gemm", outcome="measured")


def test_nvidias_libraries_are_added_as_the_manual_says(work):
    shutil.copy(package(".oci.tar"), work / "assay.oci.tar")
    shutil.copytree(MANIFESTS, work / "image/kubernetes")
    (work / "image/kubernetes/cuda").mkdir()
    (work / "image/kubernetes/cuda/libnccl.so.2").write_text("NCCL")
    (work / "storage.conf").write_text(f'[storage]\ndriver = "vfs"\ngraphroot = "{work}/store"\nrunroot = "{work}/run"\n')
    show = 'root=$(buildah mount "$(buildah from --pull-never assay-cuda)"); cat "$root/usr/local/cuda/lib64/libnccl.so.2"; "$root/opt/assay/bin/assay" --version'
    said = sh("unshare", "--net", "bash", "-ec", block("containers.md", "buildah build") + show, cwd=work, env={"CONTAINERS_STORAGE_CONF": str(work / "storage.conf")})
    assert "NCCLassay " in said.stdout


@contextlib.contextmanager
def api_server(work):
    """In a namespace of its own. Yields a function that runs a script with kubectl."""
    programs = from_conda("kubernetes", "kubernetes-server=1.34", "kubernetes-client=1.34", "etcd") / "bin"
    sh("openssl", "genrsa", "-out", work / "accounts.key")
    (work / "tokens.csv").write_text("secret,admin,1,system:masters\n")
    write_script(work / "bin/kubectl", f'exec {programs}/kubectl --server https://127.0.0.1:6443 --insecure-skip-tls-verify --token secret "$@"')
    (work / "bin/assay").symlink_to(ASSAY)
    with Cluster(work, 1, cpus_each=2) as cluster:
        def script(text, **options):
            return sh(*cluster.on("n1"), "bash", "-eo", "pipefail", "-c", text, cwd=work, env={"PATH": f"{work}/bin:/usr/sbin:/usr/bin", "HOME": str(work)}, **options)

        start_in(cluster.on("n1"), work / "etcd.log", programs / "etcd", "--data-dir", work / "etcd")
        start_in(cluster.on("n1"), work / "api.log", programs / "kube-apiserver", "--etcd-servers=http://127.0.0.1:2379", f"--cert-dir={work}/certificates",
                 "--advertise-address=10.213.0.1", f"--token-auth-file={work}/tokens.csv", "--allow-privileged", "--service-account-issuer=test",
                 f"--service-account-key-file={work}/accounts.key", f"--service-account-signing-key-file={work}/accounts.key")
        script("until kubectl create serviceaccount default 2>/dev/null; do sleep 1; done", timeout=180)
        yield script


def test_a_real_api_server_accepts_the_manifests(work):
    (work / "image").symlink_to(TOP / "image")
    with api_server(work) as script:
        for name, label in {"gpu-1.example": "gpu-1", "gpu-2.example": "2"}.items():
            script("kubectl create -f -", input=json.dumps({"apiVersion": "v1", "kind": "Node", "metadata": {"name": name, "labels": {"kubernetes.io/hostname": label}}}))
        script(block("containers.md", "kubectl create secret"))
        jobs = json.loads(script("kubectl get jobs -o json").stdout)["items"]
        assert sorted(job["spec"]["template"]["spec"]["nodeSelector"]["kubernetes.io/hostname"] for job in jobs) == ["2", "gpu-1"]
        assert (work / "nodes.csv").read_text() == "name\ngpu-1.example\ngpu-2.example\n"

        script("kubectl create -f -; kubectl wait --for condition=established crd --all", input=json.dumps(MPIJOB))
        assert "mpijob.kubeflow.org/assay created" in script("kubectl apply -f image/kubernetes/mpijob.yaml").stdout
        for role, template in mpi_pods().items():
            pod = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": role.lower()}, "spec": template["spec"]}
            assert "created" in script("kubectl create --validate=strict -f -", input=json.dumps(pod)).stdout


def test_the_node_jobs_command_leaves_a_report_that_the_fleet_judges(work):
    root = image_root(work, "pod")
    command = manifest("node-job.yaml")["spec"]["template"]["spec"]["containers"][0]["command"]
    done = sh(*entering(root, user=0), *[word.replace("$(NODE)", "gpu-1.example") for word in command], "--plan", "quick", "--only", "system.syscall", check=False)
    assert done.returncode in (0, 3), done.stderr
    (work / "nodes.csv").write_text("name\ngpu-1.example\ngpu-2.example\n")
    write_script(work / "bin/kubectl", f'[[ $* == "cp assay-reports:/reports reports" ]] && cp -r {root}/reports reports')
    (work / "bin/assay").symlink_to(ASSAY)
    judged = sh("bash", "-ec", block("containers.md", "kubectl cp"), cwd=work, env={"PATH": f"{work}/bin:/usr/bin"}, check=False)
    assert judged.returncode == 3, judged.stderr
    nodes = {node["name"]: node for node in json.loads((work / "fleet/report.json").read_text())["nodes"]}
    assert nodes["gpu-1.example"]["result"] == load_report(work / "reports/nodes/gpu-1.example")["verdict"]["result"]
    assert [finding["rule"] for finding in nodes["gpu-2.example"]["findings"]] == ["missing"]


@needs_two_cpus
def test_the_mpijobs_commands_run_a_campaign_over_the_images_own_ssh(work):
    """The keys and the host file are laid out as the operator does it. The launcher is none of the hosts."""
    sh("ssh-keygen", "-q", "-t", "ecdsa", "-N", "", "-f", work / "id_rsa")
    commands = {role: template["spec"]["containers"][0]["command"] for role, template in mpi_pods().items()}
    with Cluster(work, 3) as cluster:
        for host in cluster.hosts:
            root = image_root(work, host)
            shutil.copy(work / "hosts", root / "etc")
            os.makedirs(root / "root/.ssh")
            shutil.copy(work / "id_rsa", root / "root/.ssh")
            shutil.copy(work / "id_rsa.pub", root / "root/.ssh/authorized_keys")
            if host != "n3":
                start_in(cluster.on(host) + entering(root, user=0), work / f"{host}.log", *commands["Worker"])
        (root / "etc/mpi").mkdir()
        (root / "etc/mpi/hostfile").write_text("n1 slots=1\nn2 slots=1\n")
        time.sleep(2)
        done = sh(*cluster.on("n3"), *entering(root, user=0), "env", "OMPI_MCA_orte_default_hostfile=/etc/mpi/hostfile", "OMPI_MCA_orte_keep_fqdn_hostnames=true",
                  *commands["Launcher"], "--plan", "quick", "--only", "system.syscall,tcp.bandwidth,mpi.allreduce", check=False)
    assert done.returncode in (0, 3), done.stdout + done.stderr
    report = load_report(root / "reports/campaign")
    assert unmeasured(report) == set() and figures(report, "tcp.bandwidth", outcome="measured")
