"""assay import, on real outputs and on small ones of our own."""

import json
from pathlib import Path

import pytest
from buying import refusal
from helpers import SHARED, assay, assay_json, figures, findings, load_report, needs_shared, sh
from pages import HPL
from pytest import approx

MIB, GIB = 2**20, 2**30
# For each file: figures by probe, metric, some of their params or their subject, and the value in base units.
SPOT_CHECKS = {
    "osu/aws-eks-bw.txt": [("mpi.bandwidth", "one-way", {"bytes": MIB}, 10560.66e6)],
    "osu/azure-allreduce-repeated.txt": [("mpi.allreduce", "time", {"bytes": 8}, (81.90 + 112.30) / 2e6)],
    "osu/azure-gpu-many-runs.txt": [("mpi.latency", "half-round-trip", {"bytes": 0, "buffers": "device"}, None)],
    "osu/pkb-allreduce.txt": [("mpi.allreduce", "time", {"bytes": 8}, 118.95e-6)],
    "osu/pkb-latency.txt": [("mpi.latency", "half-round-trip", {"bytes": 8}, 25.03e-6)],
    "osu/stackhpc-bw.txt": [("mpi.bandwidth", "one-way", {"bytes": 4 * MIB}, 10329.53e6)],
    "osu/stackhpc-latency.txt": [("mpi.latency", "half-round-trip", {"bytes": 8}, 1.5e-6)],
    "osu/virtualclient-latency-bom.txt": [("mpi.latency", "half-round-trip", {"bytes": 0}, 17.23e-6)],
    "imb/pkb-allgather.txt": [("mpi.collectives", "time", {"operation": "all-gather", "bytes": 512, "ranks": 120}, 177.07e-6)],
    "imb/pkb-barrier.txt": [("mpi.collectives", "time", {"operation": "barrier", "groups": 2}, 80.90e-6)],
    "imb/pkb-pingpong.txt": [("mpi.latency", "half-round-trip", {"bytes": 1024}, 59.15e-6), ("mpi.bandwidth", "ping-pong", {"bytes": 2048}, 29.77e6)],
    "imb/stackhpc-biband.txt": [("mpi.bandwidth", "two-way", {"bytes": 4 * MIB, "pairs": 4}, 24407.07e6)],
    "nccl/new-aws-srun-prefix.txt": [("nccl.allreduce", "bus-bandwidth", {"bytes": 16 * GIB}, 487.09e9), ("nccl.allreduce", "time", {"bytes": 8}, 69.12e-6)],
    "nccl/new-oci-16xh100.txt": [("nccl.allreduce", "bus-bandwidth", {"bytes": 16 * GIB}, 471.22e9)],
    "nccl/new-pkb-k80.txt": [("nccl.allreduce", "time", {"bytes": GIB}, 1.752724)],
    "nccl/old-allgather.txt": [("nccl.collectives", "bus-bandwidth", {"bytes": 8 * GIB, "operation": "all-gather"}, 223.39e9)],
    "nccl/old-allreduce.txt": [("nccl.allreduce", "algorithm-bandwidth", {"bytes": 8 * GIB}, 134.44e9)],
    "nccl/old-alltoall.txt": [("nccl.collectives", "bus-bandwidth", {"bytes": 8 * GIB, "operation": "all-to-all"}, 224.31e9)],
    "nccl/old-broadcast.txt": [("nccl.collectives", "bus-bandwidth", {"bytes": 8 * GIB, "operation": "broadcast"}, 232.81e9)],
    "nccl/old-reduce.txt": [("nccl.collectives", "bus-bandwidth", {"bytes": 8 * GIB, "operation": "reduce"}, 228.38e9)],
    "nvbandwidth/1xl4.json": [("gpu.transfer", "to-device", {"memory": "local"}, 13.4681e9)],
    "nvbandwidth/8xh200.json": [("gpu.transfer", "to-device", {"memory": "local", "subject": "gpu:4"}, 55.5253e9)],
    "nvbandwidth/error.json": [],
    "nvbandwidth/gb200-multinode.txt": [("gpu.peer", "bandwidth", "gpu:2>gpu:0", 798.25e9)],
    "nvbandwidth/readme-d2d.txt": [("gpu.peer", "bandwidth", "gpu:6>gpu:0", 274.89e9)],
    "perftest/nvidia-roce-gbits.txt": [("rdma.verbs", "write-bandwidth", {"bytes": 65536}, 92.38e9 / 8), ("rdma.verbs", "message-rate", "mlx5_0", 7.014752e6)],
    "perftest/superbench-8M.txt": [("rdma.verbs", "write-bandwidth", "ib0", 24056.72 * MIB)],
    "iperf3/iperf3-python.json": [("tcp.bandwidth", "one-way", "192.168.0.3>192.168.0.188", 934268000 / 8)],
    "iperf3/plotter-4streams.json": [("tcp.bandwidth", "one-way", {"streams": 4}, 17535714055.2196 / 8)],
    "iperf3/yardstick-udp.json": [("udp.stream", "jitter", {}, 0.0113579e-3), ("udp.stream", "loss", {}, 0), ("udp.stream", "bandwidth", {}, 19804500 / 8)],
    "fio/pkb-2.1.4.json": [("disk.bandwidth", "write", {"bytes": 512 * 1024}, 68118 * 1024), ("disk.latency", "read-512k", {}, 0.25077005)],
    "fio/virtualclient-3.26.json": [("disk.iops", "randwrite-4k", {"depth": 1}, 2167.231601), ("disk.latency", "randwrite-4k", {}, 459323.126984e-9)],
    "fio/virtualclient-verify-error.txt": [],
    "fio/yardstick-rw.json": [("disk.iops", "read-4k", {}, 20972), ("disk.bandwidth", "read", {}, 83888 * 1024)],
    "mdtest/daos-4.0.txt": [("fs.metadata", "create", {"bytes": 4096}, 2568.636)],
    "mdtest/juicefs-3.4.txt": [("fs.metadata", "stat", {}, 5023.227), ("fs.metadata", "directory-creation", {}, 1416.582)],
}
OSU = "# OSU MPI Latency Test v7.3\n# Size       Latency (us)\n8   2.50\n"
NCCL = """# nThread 1 nGpus 4 validation: 1
#  Rank  3 Group  0 Pid 9 on a device  3 [0x5b] GPU
#  size   count  type   redop  root   time   algbw   busbw #wrong   time   algbw   busbw #wrong
#   (B)  (elements)                   (us)  (GB/s)  (GB/s)          (us)  (GB/s)  (GB/s)
1000000  250000  float    sum    -1   10.0  100.00  150.00      0   10.0  100.00  150.00      0
# Out of bounds values : 0 OK
"""


def imported(work, source, *flags):
    if not isinstance(source, Path):
        (work / "output").write_bytes(source if isinstance(source, bytes) else source.encode())
        source = work / "output"
    out = work / f"report-{len(list(work.glob('report-*')))}"
    done = assay("import", source, "--out", out, *flags)
    assert done.returncode == 0, done.stderr
    report = load_report(out)
    assert all("imported" in m["marks"] for m in report["measurements"])
    return report


def one(report, probe, metric, which=()):
    def fits(m):
        return m["subject"] == which if isinstance(which, str) else dict(which).items() <= {**m["params"], "subject": m["subject"]}.items()

    (found,) = filter(fits, figures(report, probe, metric))
    return found


@needs_shared
def test_every_real_result_file_in_a_format_that_the_manual_lists_has_a_spot_check():
    tools = {name.split("/")[0] for name in SPOT_CHECKS}
    assert {f"{tool}/{path.name}" for tool in tools for path in (SHARED / "bench" / tool).iterdir()} == set(SPOT_CHECKS)


@needs_shared
@pytest.mark.parametrize("name", SPOT_CHECKS)
def test_a_real_result_file(work, name):
    report = imported(work, SHARED / "bench" / name)
    for probe, metric, which, value in SPOT_CHECKS[name]:
        found = one(report, probe, metric, which)
        if value is None:
            assert (len(found["samples"]), found["samples"][0]) == (28, approx(1.74e-6))
        else:
            assert found["value"] == approx(value, rel=1e-9) and len(found["samples"]) == (2 if "repeated" in name else 1)
    checked = name in ("nccl/new-aws-srun-prefix.txt", "nccl/new-oci-16xh100.txt")
    assert report["verdict"]["result"] == ("reject" if "verify-error" in name else "incomplete")
    assert not checked or [f["rule"] for f in report["verdict"]["findings"] if f["severity"] != "warning"] == ["no-baseline"]
    assert {m["outcome"] for m in report["measurements"]} == (
        {"failed"} if "error" in name else {"measured", "skipped"} if "daos" in name else {"measured"}
    )


def test_a_local_hpcc_run(work):
    settings = Path("/usr/share/doc/hpcc/examples/_hpccinf.txt").read_text().splitlines()
    settings[5], settings[10], settings[11] = "300", "1", "1"
    (work / "hpccinf.txt").write_text("\n".join(settings) + "\n")
    sh("unshare", "--map-root-user", "--net", "sh", "-c", "ip link set lo up && exec hpcc", cwd=work,
       env={"OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1"})  # fmt: skip
    teraflops = float((work / "hpccoutf.txt").read_text().split("HPL_Tflops=")[1].split()[0])
    found = one(imported(work, work / "hpccoutf.txt"), "job.lu", "fp64")
    assert (found["value"], found["details"]["order"], found["marks"]) == (approx(teraflops * 1e12, rel=1e-3), 300, ["imported"])


def test_a_local_fio_run_gives_the_same_in_text_and_json(work):
    both = sh("fio", "--name=a", "--rw=randread", "--size=2m", "--numjobs=2", "--output-format=normal,json", cwd=work).stdout
    start, end = both.index("\n{") + 1, both.index("\n}") + 2
    total = sum(job["read"]["iops"] for job in json.loads(both[start:end])["jobs"])
    from_json, from_text = (one(imported(work, text), "disk.iops", "randread-4k") for text in (both, both[:start] + both[end:]))
    assert (from_json["value"], from_text["value"]) == (approx(total), approx(total, rel=0.01))
    assert "buffered" in from_json["marks"]


@pytest.mark.parametrize(
    "text, probe, metric, value",
    [
        ("".join(f"[1,0]<stdout>:{line}\r\n" for line in OSU.splitlines()).encode("utf-16"), "mpi.latency", "half-round-trip", 2.5e-6),
        ("".join(f" 0: \x1b[32m{line}\n" for line in NCCL.splitlines()), "nccl.allreduce", "bus-bandwidth", 150e9),
        ("# Benchmarking PingPong\n#bytes #repetitions t[usec] Mbytes/sec\n1048576 40 100.00 10000.00\n", "mpi.bandwidth", "ping-pong", 1e4 * MIB),
        ("Send BW Test\n#bytes #iterations BW peak[MB/sec] BW average[MB/sec] MsgRate[Mpps]\n1048576 9 2.0 1000.00 0.001\n", "rdma.verbs", "send-bandwidth", 1e3 * MIB),
        ("RDMA_Read Latency Test\n#bytes #iterations t_min[usec] t_max[usec] t_typical[usec]\n2 1000 1.1 9.0 1.25\n", "rdma.verbs", "read-latency", 1.25e-6),
        ("Running device_to_host_memcpy_ce.\nmemcpy CE CPU(row) <- GPU(column) bandwidth (GB/s)\n 0\n0 52.5\n", "gpu.transfer", "to-host", 52.5e9),
        ("Connecting to host b, port 1\n[  5] local a port 2 connected to b port 1\n[  5] 0.00-10.00 sec 1.09 GBytes 944 Mbits/sec receiver\n", "tcp.bandwidth", "one-way", 118e6),
        ("SUMMARY rate: (of 3 iterations)\nOperation Max Min Mean Std Dev\n---\nFile stat : 9.0 1.0 5.0 2.0\nFile read : 0.000 0.000 0.000 0.000\n", "fs.metadata", "stat", 5),
        (HPL, "job.lu", "fp64", 7.5e9),
        (NCCL.replace("0   10.0", "0    nan"), "nccl.allreduce", "time", 1e-5),
    ],
    ids=range(10),
)
def test_layouts_and_prefixes(work, text, probe, metric, value):
    report = imported(work, text)
    assert one(report, probe, metric)["value"] == approx(value)
    assert all(m["value"] != 0 for m in report["measurements"])


@pytest.mark.parametrize(
    "text, result, rule",
    [
        (NCCL, "incomplete", "no-baseline"),
        (NCCL.replace("validation: 1", "validation: 0").replace("      0", "    N/A"), "incomplete", "unchecked"),
        (NCCL.replace("150.00      0 ", "150.00     12 "), "reject", "wrong-result"),
        (NCCL.replace("0 OK", "1 FAILED"), "reject", "wrong-result"),
        (NCCL[: NCCL.index("# Out")], "incomplete", "not-measured"),
        (HPL.replace("PASSED", "FAILED"), "reject", "wrong-result"),
        (HPL[: HPL.index("||")], "incomplete", "unchecked"),
        (OSU.replace("(us)", "(us) Validation").replace("2.50", "2.50 Fail"), "reject", "wrong-result"),
        (OSU + "mpirun noticed that process rank 1 exited on signal 9\n", "incomplete", "not-measured"),
        (OSU.replace("2.50", "0.00"), "incomplete", "not-measured"),
        ('{"start": {"connected": []}, "intervals": [], "error": "unable to connect"}', "incomplete", "not-measured"),
        ("a: (g=0): rw=write, ioengine=psync, iodepth=1\nverify: bad magic header 0, wanted acca\n", "reject", "wrong-result"),
    ],
    ids=range(12),
)
def test_a_failed_or_unchecked_run_is_imported_as_such(work, text, result, rule):
    report = imported(work, text)
    assert report["verdict"]["result"] == result and findings(report, rule)


@pytest.mark.parametrize(
    "text, words",
    [
        ("Dear customer,\n8 2.50\n", "holds no result"),
        (OSU.replace("(us)", "(ms)"), "output:2: the column at 'Latency (ms)'"),
        (OSU + "16\n", "output:4: the row has 1 column"),
        (NCCL.replace("(GB/s)", "(Gb/s)"), "unknown layout"),
        (NCCL.replace("sum", "none").replace("150.00      0", " 75.00    N/A"), "all-gather or all-to-all"),
        (NCCL.replace("150.00", "120.00"), "busbw fits none"),
        ('{"fio version": "3", "jobs": [{"jobname": "a", "re', "cut short"),
    ],
    ids=range(7),
)
def test_an_unknown_layout_is_an_error_and_leaves_no_report(work, text, words):
    (work / "output").write_text(text)
    assert words in refusal("import", work / "output", "--out", work / "report")
    assert not (work / "report").exists()


def test_imported_figures_are_compared_with_their_mark(work):
    imported(work, OSU, "--label", "provider=a")
    imported(work, OSU.replace("2.50", "9.00"), "--label", "provider=b")
    assert assay_json("compare", work)["figures"][0]["best"] == ["a"]
    assert "2.50 us best, imported, unchecked" in assay("compare", work, "--format", "markdown").stdout


@pytest.mark.parametrize("floor, runs, status", [("7 GFLOP/s", 1, 0), ("80 GFLOP/s", 1, 3), ("8 GFLOP/s", 2, 1)])
def test_imported_figures_are_judged_against_an_order(work, floor, runs, status):
    imported(work, HPL * runs)
    (work / "order.toml").write_text(f'[floors]\n"job.lu fp64" = "{floor}"\n')
    done = assay("judge", work / "report-0", "--expect", work / "order.toml")
    assert done.returncode == status, done.stdout + done.stderr


def test_hpl_that_was_cut_off_is_incomplete_and_runs_of_other_sizes_are_not_ranked(work):
    for name, text in {"cut": "HPLinpack 2.3\n" + HPL, "all/a": HPL, "all/b": HPL.replace("1000", "9000").replace("7.5e", "9.5e")}.items():
        (work / "hpl.txt").write_text(text)
        assay("import", work / "hpl.txt", "--out", work / name, "--label", f"provider={name}")
    assert [bool(findings(load_report(work / name), "not-measured")) for name in ("cut", "all/a")] == [True, False]
    assert "best" not in assay("compare", work / "all").stdout


@needs_shared
def test_other_output_that_was_cut_off_or_split_is_not_accepted(work):
    nccl = (SHARED / "bench/nccl/new-oci-16xh100.txt").read_text()
    (work / "cut.txt").write_text("".join(nccl.splitlines(True)[:-6]))
    assay("import", work / "cut.txt", "--out", work / "cut")
    assert load_report(work / "cut")["verdict"]["result"] == "incomplete"
    (work / "split.txt").write_text(nccl.replace("Rank  1 Group  0", "Rank  1 Group  1"))
    assert "split into groups" in refusal("import", work / "split.txt", "--out", work / "split")
    (work / "osu.txt").write_bytes((SHARED / "bench/osu/stackhpc-bw.txt").read_bytes()[:-7])
    assert "cut short" in refusal("import", work / "osu.txt", "--out", work / "osu")
