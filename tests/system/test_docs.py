"""The manual's commands. Those that need a boot are run in tests/image; those that need a cloud have their flags checked."""

import re
import shutil
import textwrap

import pytest
from buying import flops_report, write_demand
from cluster import Cluster
from fleets import Collector, Node
from helpers import ASSAY, BUILD, TOP, assay, assay_json, figures, load_report, needs_root, run, sh
from manual import block, blocks, follow
from pages import HPL, OSU

PAGES = [TOP / "README.md", *sorted((TOP / "docs").rglob("*.md"))]
# An allow list: some of the other pages' commands would reach a metadata service or other hosts, or tune this machine.
RUNNABLE = ["compare.md", "cost.md", "import.md"]


@pytest.mark.parametrize("page", RUNNABLE)
@pytest.mark.measures
def test_a_pages_commands_work_as_written(work, page):
    (work / "prices.csv").write_text(blocks("prices.md", "csv")[0].replace("g8", "m1").replace("GPU-hour", "node-hour"))
    (work / "gcp.csv").write_text("instance type,region,hour,month_1y\na3-highgpu-8g,us-central1,88,44000\n")
    shutil.copy(TOP / "tests/fuzz/sacct/parsable.txt", work / "jobs.txt")
    for name, growth in {"demand": 0, "grow": 1, "flat": 0, "shrink": -0.5}.items():
        write_demand(work / f"{name}.csv", growth=growth)
    for name, kind in {"vm": "vm", "metal": "bare-metal"}.items():
        flops_report(work / "reports" / name, 1e12, provider="acme", kind=kind, run={"labels": {"provider": "acme", "instance-type": "m1", "region": "north"}})
    (work / "osu_latency.txt").write_text(OSU)
    (work / "hpl.out").write_text(HPL)
    sh("fio", "--name=a", "--rw=randread", "--size=1M", "--output-format=json", "--output=fio.json", cwd=work)
    assert blocks(page)
    for commands in blocks(page):
        follow(work, commands)


@pytest.mark.measures
def test_signing_as_written(work):
    assert "Verified: intact" in follow(work, block("signing.md", "assay keygen"))


@pytest.mark.parametrize("page, words, flag, shown", [
    ("commands.md", "[labels]", "--config", "memory.numa"), ("commands.md", "base =", "--plan", "disk.iops"),
    ("jobs.md", "[job]", "--plan", "job.command"), ("jobs.md", "[jobs.wing]", "--plan", "simpleFoam"),
    ("orders.md", "Rack 4", "--plan burn-in --expect", "burn.cpu"),
    ("contracts.md", "Phase 1", "--expect", "cpu.flops"), ("contracts.md", "[kinds.gpu]", "--expect", "cpu.flops"),
    ("tuning.md", "[trials", "--tune", "trials: no-smt")])
def test_an_example_file_is_taken_as_written(work, page, words, flag, shown):
    (work / "file.toml").write_text(block(page, words, "toml"))
    assert shown in follow(work, f"assay plan {flag} file.toml")


@pytest.mark.measures
def test_the_example_price_sheet_prices_a_run(work):
    (work / "prices.toml").write_text(block("prices.md", "[[price]]", "toml"))
    follow(work, "assay run --prices prices.toml --label provider=acme --label instance-type=g8 --out r")
    report = load_report(work / "r")
    assert report["cost"][0]["price"]["per_hour"] == pytest.approx(32 + 87.60 / 8760 * report["inventory"]["cpu"]["cores"])


@needs_root
def test_groups_as_written(work):
    (work / "hosts.txt").write_text("n1\nn2\n")
    (work / "plan.toml").write_text('seconds = 0.2\nprobes = ["system.syscall", "tcp.latency"]\n')
    named, listed, _slurm = block("groups.md", "--hostfile").replace("node", "n").splitlines()
    with Cluster(work, 3) as cluster:
        for command, hosts in [(named.replace("--plan quick", ""), 3), (listed, 2)]:
            shutil.rmtree(work / "r", ignore_errors=True)
            follow(work, command, f"--plan plan.toml --remote-shell {cluster.shell}", under=cluster.on("n1"))
            assert len(load_report(work / "r")["members"]) == hosts


@pytest.mark.measures
def test_a_fleets_files_and_its_second_judging_as_written(work):
    (work / "run.toml").write_text(block("fleet.md", "# run.toml", "toml"))
    (work / "order.toml").write_text('probes = ["cpu.flops"]\n')
    (work / "list.csv").write_text(block("fleet.md", "gpu001", "csv"))
    for rack in ("rack3", "rack4"):
        with Collector(work, 1, "--config", work / "run.toml", nodes=work / "list.csv", out=work / rack) as collector:
            node = Node(collector, 0, name="gpu001", mac="b8:3f:d2:00:00:01")
            assert {"write-disk=S6XA002", "rail=enp94s0,10.1.0.1/16,mtu=9000"} <= set(node.orders["settings"])
            assert node.upload() == 201 and collector.process.wait(60) == 0
    assert "Verdict: accept" in follow(work, block("fleet.md", "--earlier"))


@pytest.mark.full("system")
def test_a_probe_and_a_setting_are_added_as_written(work):
    sh("git", "-c", "safe.directory=*", "-C", TOP, "checkout-index", "--all", f"--prefix={work}/")
    source, entry, mark, setting = (textwrap.dedent(text) for text in blocks("development.md", "cpp"))
    reads_setting = source.replace(".samples =", '.details = {{"calls", bench.job().options.yield_calls}}, .samples =')
    (work / "suite/worker/probes/cpu/system/yield.cpp").write_text(reads_setting)
    for file, place, added in [
        ("report/catalog/probes.h", "inline constexpr Probe system_smt", entry),
        ("report/catalog/probes.h", "&system_smt", "&system_yield,"),
        ("report/verdict/node/part_checks.cpp", "{probes::cpu_gemm.name", mark),
        ("suite/worker/protocol/probe_options.h", "ASSAY_FIELDS(", "int yield_calls = 1;"),
        ("suite/worker/protocol/probe_options.h", "burn_memory, ", "yield_calls, "),
        ("suite/config/setting_table.cpp", '{.name = "only"', setting),
    ]:
        (work / file).write_text((work / file).read_text().replace(place, f"{added}\n{place}", 1))
    sh(work / "ci/build", timeout=2400)
    report = run(work, "--only", "system.yield", "--yield-calls", 7, program=work / "build/bin/assay")
    assert report["verdict"]["result"] == "accept" and figures(report, "system.yield", "calls")[0]["details"]["calls"] == 7
    assert [(mark["probe"], mark["pass_mark"]) for mark in report["expectations"]] == [("system.yield", 1000)]


@pytest.mark.parametrize("page", ["settings", "findings"])
def test_a_generated_page_is_up_to_date(page):
    assert (TOP / f"docs/{page}.md").read_text() == assay("manual", page).stdout, "run ci/docs"


def test_explain_describes_a_rule_and_suggests_one_for_a_typo():
    assert assay_json("explain", "gpu-power-limit")["can_be_intended"] and "What to do" in assay("explain", "slow-gpu").stdout
    mistyped = assay("explain", "slow-memroy")
    assert mistyped.returncode == 2 and "'slow-memory'" in mistyped.stderr


@pytest.mark.parametrize("command", ["--help", "run --help", "cost own --help", "list", "plan", "inventory", "explain slow-gpu", "show tests/fixtures/format-1/report"])
def test_terminal_output_fits_100_columns(command):
    lines = assay(*command.split(), cwd=TOP).stdout.splitlines()
    assert lines and [line for line in lines if len(line) > 100] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_flag_and_link_leads_somewhere(page):
    text = page.read_text().replace("\\\n", " ")
    for command, rest in re.findall(r"(?:^ *|[`'/])assay ((?:bmc |cost |tune )?[a-z]+)( [^`'#\n]*)", text, re.M):
        known = assay(*command.split(), "--help")
        assert known.returncode == 0 and command.split()[-1] in known.stdout, command
        assert set(re.findall(r" (--[a-z-]+)", rest)) <= set(re.findall(r"--[a-z-]+", known.stdout)), command + rest
    for file, anchor in re.findall(r"\]\(([\w./-]*)#?([\w-]*)\)", text):
        target = page.parent / file if file else page
        assert target.exists(), file
        titles = re.findall(r"^#+ (.*)", target.read_text(), re.M) if anchor else []
        assert not anchor or anchor in [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles], (file, anchor)


def test_every_probe_has_a_method_a_peer_and_a_place_where_it_ran():
    methods, gpu, performance = ((TOP / f"docs/{name}.md").read_text() for name in ("methods", "gpu", "performance"))
    for probe in (probe["name"] for probe in assay_json("list")["probes"]):
        for text in (methods + gpu, methods.split("## Peers")[1], performance.split("## Where each probe has run")[1]):
            assert f"`{probe}`" in text or f"`{probe.split('.')[0]}.*`" in text, probe


def test_the_man_page_and_the_completion_know_the_commands_and_their_flags():
    page = (BUILD / "suite/assay.1").read_text()
    assert ".SS assay cost commit" in page and r"\-\-write\-disk SERIAL" in page and "assay rank" not in page

    def choices(*words):
        script = 'source "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _assay "$1"; echo "${COMPREPLY[@]}"'
        return sh("bash", "-c", script, TOP / "suite/cli/completion.bash", ASSAY, *words).stdout.split()

    assert choices("co") == ["compare", "cost"] and choices("cost", "b") == ["breakeven"]
    assert choices("run", "--wr") == ["--write-disk"] and choices("run", "--only", "udp") == ["udp.stream"]
    assert choices("cost", "commit", "--dem") == ["--demand"]


def test_the_check_of_includes_finds_one_in_the_wrong_direction(work):
    for file, included in {"report/stats/a.h": "suite/run/run.h", "suite/worker/probes/b.h": "report/verdict/node/verdict.h", "suite/run/c.h": "report/stats/a.h"}.items():
        (work / file).parent.mkdir(parents=True)
        (work / file).write_text(f'#include "{included}"\n')
    done = sh("/usr/bin/python3", TOP / "ci/includes.py", work, check=False)
    assert (done.returncode, re.findall(r"^\S+", done.stderr, re.M)) == (1, ["report/stats/a.h:1:", "suite/worker/probes/b.h:1:"])
