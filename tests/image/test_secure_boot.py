"""Secure Boot over the network, and its refusal of an unsigned image. test_clouds.py boots a signed disk."""

import time

import pytest
from cloud_guest import TEST_CERTIFICATE, disk_options, firmware, release, secure_boot_key
from guests import Switch, checks_in, credential_options
from helpers import ASSAY, TOP, assay, assay_json, load_report, needs_root, sh
from tpms import software_tpm

pytestmark = [pytest.mark.full("secure-boot"), needs_root]
SERVER = "10.77.0.1"
INSPECTION = """[Service]
Type=oneshot
StandardOutput=tty
TTYPath=/dev/ttyS0
ExecStart=sh -c 'echo CHECK lockdown: $(cat /sys/kernel/security/lockdown); modprobe efa; echo CHECK own module: $$?'
"""


def await_text(switch, name, text, seconds=900):
    deadline = time.monotonic() + seconds
    while text not in switch.log(name):
        assert time.monotonic() < deadline and switch.processes[-1].poll() is None, switch.log(name)
        time.sleep(0.2)
    return switch.log(name)


def test_an_unsigned_image_does_not_boot(work):
    out = release(work)
    sh("sbattach", "--remove", out / "assay.efi", check=False)
    with Switch(work) as switch:
        switch.boot("guest", *firmware(work, secure=True), *disk_options(out, "openstack"))
        assert "assay:" not in await_text(switch, "guest", "Access Denied")


def signed_build(work):
    assay_json("keygen", "--out", work / "site")
    sh(TOP / "image/build", "--out", work / "image", "--secure-boot-key", secure_boot_key(work), "--secure-boot-cert", TEST_CERTIFICATE,
       "--collector-key", work / "site.pub", timeout=3600)


def test_a_signed_image_boots_over_the_network_and_takes_signed_settings(work):
    signed_build(work)
    image = work / "image"
    (work / "nodes.csv").write_text("name,mac\nlocked,52:54:00:00:00:01\n")
    (work / "run.toml").write_text('plan = "quick"\ntune = "none"\nonly = "system.syscall"\n')
    credentials = {"systemd.extra-unit.inspect.service": INSPECTION,
                   "systemd.unit-dropin.assay.service": "[Unit]\nWants=inspect.service\nAfter=inspect.service\n"}
    with Switch(work) as switch, software_tpm(work / "tpm", for_guest=True) as tpm:
        switch.ip("address", "add", f"{SERVER}/24", "dev", "br0")
        serve = switch.start("serve", ASSAY, "serve", "--interface", "br0", "--nodes", work / "nodes.csv", "--config", work / "run.toml",
                             "--image", image, "--dhcp", "10.77.0.10-10.77.0.20", "--key", work / "site.key", "--out", work / "out")
        await_text(switch, "serve", "Serving on")
        guest = switch.boot("guest", *firmware(work, secure=True), *tpm, *credential_options(work / "credentials", credentials),
                            *switch.nic("br0", "52:54:00:00:00:01", ",romfile=,bootindex=0"))
        screen = await_text(switch, "guest", "Finished.")
        guest.wait(120)
        assert serve.wait(120) == 0, switch.log("serve")

    assert checks_in(screen) == {"lockdown": "none [integrity] confidentiality", "own module": "0"}
    assert "Asking the collector for settings" in screen
    report = work / "out/nodes/locked"
    nonce = load_report(report)["run"]["nonce"]

    with software_tpm(work / "tpm") as tcti:
        sh("tpm2_createek", "-T", tcti, "-c", "ek.ctx", "-G", "rsa", "-f", "pem", "-u", "ek.pub", cwd=work)
    flags = ["--measurements", image / "assay.measurements.json", "--collector", "site.pub", "--endorsement-key", "ek.pub"]
    for name in credentials:
        (work / name).write_text(credentials[name])
        flags += ["--allow", name]
    done = assay("verify", report, "--nonce", nonce, *flags, cwd=work)
    assert done.returncode == 0 and "your collector tied" in " ".join(done.stdout.split()), done.stdout
