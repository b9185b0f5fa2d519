"""The converted images, on each cloud's DMI strings and mocks. The boot test, or image/build, has built the image."""

import hashlib
import json
import shutil
import tempfile
from pathlib import Path

import pytest
from cloud_guest import ENDPOINTS, SHORT_RUN, disk_options, dmi_options, firmware, frames_in, launch, release
from clouds import INSTANCES, OPENSTACK_DOCUMENT
from guests import credential_options
from helpers import TOP, assay, assay_json, load_report, sh
from manual import block, follow
from tpms import attestation_of, documented_checkquote

pytestmark = pytest.mark.full("clouds")


def check_delivery(guest, cloud):
    report = load_report(guest.report)
    instance = {**INSTANCES[cloud], "source": "given-address"}
    assert report["verdict"]["result"] == "accept", report["verdict"]
    assert report["node"]["platform"]["provider"] == cloud and report["node"]["platform"]["instance"] == instance
    assert report["run"]["nonce"] == "order-1138"
    assert len(guest.store.requests) == 2 and not guest.service.faults
    written = guest.screen + "".join(file.read_text() for file in guest.report.iterdir())
    assert guest.store.secret[:12] not in written and guest.store.path[-20:] not in written


def verify(guest, *flags, folder=None):
    (guest.work / "ak.pub").write_text(attestation_of(guest.report)["attestation_key"])
    done = assay("verify", folder or guest.report, "--measurements", guest.measurements, "--attestation-key", guest.work / "ak.pub", *flags)
    return done.returncode, done.stdout + done.stderr


@pytest.fixture(scope="module")
def aws():
    """One boot for the default tier: signed, under Secure Boot, with a key in its user data."""
    with tempfile.TemporaryDirectory(prefix="assay-test-", dir="/var/tmp") as folder:
        work = Path(folder)
        assay_json("keygen", "--out", work / "site")
        settings = f'console-report = true\nconsole-wait = 1\nkey = """{(work / "site.key").read_text()}"""\n'
        yield launch(work, "aws", release(work, signed=True), secure=True, has_tpm=True, settings=settings, faults=[503, None, 429])


def test_a_signed_image_takes_user_data_and_uploads_under_secure_boot(aws):
    check_delivery(aws, "aws")
    assert (aws.work / "site.key").read_text().splitlines()[1] not in aws.screen
    assert "This machine powers off 12" in aws.screen


def test_its_quote_verifies_offline_and_tpm2_checkquote_agrees(aws):
    code, text = verify(aws, "--key", aws.work / "site.pub", "--nonce", "order-1138")
    assert code == 0, text
    assert documented_checkquote(aws.work, TOP).returncode == 0
    code, text = verify(aws, "--nonce", "order-8")
    assert code == 1 and "the nonce is 'order-1138', not 'order-8'" in text


def test_the_manuals_commands_fetch_and_verify_it(aws, work):
    for file in (aws.work / "report.tar", aws.work / "site.pub", aws.measurements):
        shutil.copy(file, work)
    (work / "ak.pub").write_text(attestation_of(aws.report)["attestation_key"])
    (work / "console.log").write_text(aws.screen)
    assert "Verdict  ACCEPT" in follow(work, block("clouds.md", "tar -xf"))
    assert "4 Measured boot  yes" in follow(work, block("trust.md", "--measurements"))
    shutil.rmtree(work / "r")
    assert "Verified: intact" in follow(work, block("clouds.md", "assay import"))


def test_a_stranger_cannot_sign_it_again_or_move_its_quote(aws, work):
    copy = shutil.copytree(aws.report, work / "r")
    assay_json("keygen", "--out", work / "stranger")
    (copy / "report.dsse.json").unlink()
    assay_json("sign", copy, "--key", work / "stranger.key")
    code, text = verify(aws, folder=copy)
    assert code == 1 and "the report was signed again" in text

    (copy / "report.json").write_text((copy / "report.json").read_text().replace("m7i.large", "p5.48xlarge"))
    assay_json("sign", copy, "--key", aws.work / "site.key")
    code, text = verify(aws, folder=copy)
    assert code == 1 and "the quote was made for another report" in text


def test_its_console_log_gives_the_same_signed_report(aws, work):
    lines = aws.screen.splitlines()
    noisy = "".join(f"{line[:70]}[ {n}.000001] nvme: I/O timeout\r\n{line[70:]}\r\n[ {n}.5] audit\r\n" for n, line in enumerate(lines))
    (work / "console.log").write_bytes(noisy.encode())
    assert assay("import", work / "console.log", "--out", work / "r").returncode == 0
    assert verify(aws, "--key", aws.work / "site.pub", "--nonce", "order-1138", folder=work / "r")[0] == 0
    assert (work / "r/report.json").read_bytes() == (aws.report / "report.json").read_bytes()

    (work / "short.log").write_text(aws.screen[:aws.screen.index(frames_in(aws.screen)[-2]) + 50])
    done = assay("import", work / "short.log", "--out", work / "short")
    assert done.returncode == 2 and "cut off" in done.stderr and not (work / "short").exists()


def test_google_with_a_changed_image_a_changed_command_line_and_commands_of_the_tenants(work):
    """Hashing the image makes a boot with a TPM slow, so this one has every change, and they are undone in turn."""
    out = release(work)
    (out / "assay.efi").write_bytes((out / "assay.efi").read_bytes().replace(b"tty0 quiet rdinit", b"tty0 nosmt rdinit", 1))
    given = {"systemd.extra-unit.x.service": "[Service]\nExecStart=true\n", "assay.job": '[job]\ncommand = ["true"]\nruns = 1\n'}
    guest = launch(work, "gcp", out, "-smbios", "type=11,value=io.systemd.stub.kernel-cmdline-extra=mitigations=off",
                   has_tpm=True, credentials=given, plan="assay.job", faults=["hang", 500])
    check_delivery(guest, "gcp")
    line = ["--command-line", "mitigations=off"]
    allowed = [word for text in given.values() for word in ("--allow", hashlib.sha256(text.encode()).hexdigest())]

    def reasons(*flags):
        code, text = verify(guest, "--json", *flags)
        assert code == 1
        return json.loads(text)["problems"]

    sections, program = reasons(*line, *allowed)
    assert "is not the published one (PCR 11)" in sections and "started an image other than" in program
    sh(TOP / "image/publish", out)
    (changed,) = reasons(*allowed)
    assert "the command line was changed" in changed
    assert [reason.split()[0] for reason in reasons(*line)] == ["credential:systemd.extra-unit.x.service", "command:plan"]
    assert verify(guest, *line, *allowed)[0] == 0


@pytest.mark.parametrize("cloud, faults", [("azure", [410, None, None, 404, 429]), ("openstack", [502])])
def test_the_other_clouds(work, cloud, faults):
    guest = launch(work, cloud, release(work), faults=faults)
    check_delivery(guest, cloud)
    assert guest.service.ready == (cloud == "azure") and not frames_in(guest.screen)


def seed(work, label, files):
    for name, text in files.items():
        (work / "seed" / name).parent.mkdir(parents=True, exist_ok=True)
        (work / "seed" / name).write_text(text)
    sh("xorrisofs", "-quiet", "-J", "-r", "-V", label, "-o", work / "seed.iso", work / "seed")
    return ["-drive", f"file={work}/seed.iso,media=cdrom,format=raw"]


def boot_offline(work, *options):
    return sh(TOP / "image/guest", "--small", *firmware(work, secure=False), *disk_options(release(work), "openstack"),
              *credential_options(work / "credentials", {"assay.settings": ENDPOINTS}), *options, timeout=1200).stdout


def test_with_a_config_drive_and_no_network_the_report_is_on_the_console(work):
    drive = seed(work, "config-2", {"openstack/latest/meta_data.json": OPENSTACK_DOCUMENT,
                                    "openstack/latest/user_data": SHORT_RUN + 'console-wait = "5s"\n'})
    (work / "console.log").write_text(boot_offline(work, *dmi_options("openstack"), *drive))
    assert assay("import", work / "console.log", "--out", work / "r").returncode == 0
    report = load_report(work / "r")
    assert report["node"]["platform"]["instance"]["source"] == "config-drive" and report["run"]["nonce"] == "order-1138"
    assert report["run"]["imported"] == [] and "imported" not in report["measurements"][0]["marks"]


def test_the_time_limit_from_a_nocloud_seed_ends_a_run_that_is_stuck(work):
    freeze = "kill -STOP $(systemctl show --property MainPID --value assay)"
    user_data = f'''only = "job.command"\ntune = "none"\nplan = "p.toml"\ntime-limit = "5m"
[files]\n"p.toml" = """[job]\ncommand = ["sh", "-c", "{freeze}"]\nruns = 1"""\n'''
    screen = boot_offline(work, *seed(work, "CIDATA", {"meta-data": "instance-id: i-1\n", "user-data": user_data}))
    assert "left  job.command" in screen and "The time limit is up" in screen and "Finished." not in screen
