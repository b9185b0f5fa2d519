"""Settings as people write them, and mistakes."""

import pytest
from helpers import assay, assay_json, run

SETTINGS = 'Only = ["system.syscall"]\nPRICE = "1,50"\ncurrency = "eur"\nname = "nœud"\n[labels]\nRack = 4\n'


@pytest.mark.parametrize("encoding, newline", [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n"), ("cp1252", "\r")])
def test_one_file_holds_a_runs_settings_however_it_was_saved(work, encoding, newline):
    (work / "site.toml").write_bytes(SETTINGS.replace("\n", newline).encode(encoding))
    report = run(work, "--config", "site.toml", "--label", "note=a, b=[c]", seconds=0.1)
    assert report["run"]["labels"] == {"Rack": "4", "note": "a, b=[c]"}
    assert report["node"]["name"] == "nœud"
    assert report["cost"][0]["price"] == {"per_hour": 1.5, "currency": "EUR", "mode": None, "source": None, "date": None}


def test_text_in_flags_is_taken_as_it_is(work):
    report = run(work, "--only", "system.syscall", "--nonce", "[a,b]", "--name", "[x]", seconds=0.1)
    assert (report["run"]["nonce"], report["node"]["name"]) == ("[a,b]", "[x]")


def test_flags_override_the_file(work):
    (work / "site.toml").write_text('plan = "standard"\nonly = "cpu.*"\n')
    planned = assay_json("plan", "--config", work / "site.toml", "--plan", "quick", "--only", "cpu.fft", "--only", "cpu.gemm")
    assert (planned["plan"], [job["probe"] for job in planned["jobs"]]) == ("quick", ["cpu.gemm", "cpu.fft"])


@pytest.mark.parametrize(
    "arguments, message",
    [
        (["--plan", "qiuck"], "Did you mean 'quick'?"),
        (["--only", "tpu.*"], "No probe matches 'tpu.*'"),
        (["--price", "-3"], "--price: '-3' is not a price"),
        (["--price", ""], "price has no value"),
        (["--label", "rack"], "KEY=VALUE"),
        (["--label", "url=https://bucket/a?X-Amz-Signature=1"], "contains a signed URL"),
        (["--key=-----BEGIN PRIVATE KEY-----\nMC4CAQ"], "not the key itself"),
        (["--key", "absent.key"], "absent.key: cannot read it"),
        (["--config", "bad.toml"], "bad.toml:2: there is no setting 'pirce'. Did you mean 'price'?"),
        (["--scratch", "absent"], "absent is not an accessible folder"),
        (["--write-disk", "no-such-serial"], "no disk has the serial"),
        (["--out", "bad.toml"], "already exists"),
        (["--out", "/proc/assay"], "cannot write there"),
        (["--colour\x1b[2J"], "--colour\\x1b[2J"),
    ],
)
def test_bad_input_is_named_before_anything_runs(work, arguments, message):
    (work / "bad.toml").write_text("\npirce = 1\n")
    done = assay("run", *arguments, cwd=work, timeout=20)
    assert (done.returncode, done.stdout) == (2, "")
    assert message in done.stderr
    assert [entry.name for entry in work.iterdir()] == ["bad.toml"]
