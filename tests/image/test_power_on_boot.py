"""assay serve --power-on takes a guest from power-off to a signed fleet report, through a simulated BMC."""

import json
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from bmcs import LOGIN, assert_no_login, ipmi_sim_command, wait_until
from guests import IMAGE, OVMF, Switch
from helpers import ASSAY, TOP, assay, needs_root, sh, write_script

MAC = "52:54:00:00:00:01"


def write_guest(work, *options):
    """A script that boots the guest, and boots it again after a fault of the emulator."""
    command = shlex.join(map(str, [TOP / "image/guest", "--small", "-smp", "2", *OVMF, *options]))
    write_script(work / "guest", f"for _ in 1 2 3; do {command} >>{work}/guest.log 2>&1; (($? == 75)) || break; done")
    return work / "guest"


def power_on(work, switch, nodes, *options):
    (work / "nodes.csv").write_text(nodes)
    (work / "run.toml").write_text('plan = "quick"\ntune = "none"\nonly = ["system.syscall"]\n')
    done = sh(*switch.inside, ASSAY, "serve", "--interface", "br0", "--nodes", work / "nodes.csv", "--config", work / "run.toml", "--image", IMAGE,
              "--out", work / "out", "--power-on", *options, env=LOGIN, check=False, timeout=2400)
    assert done.returncode == 0, done.stderr + done.stdout + switch.log("guest")[-3000:]
    assert assay("verify", work / "out/fleet", "--key", work / "out.pub").returncode == 0
    assert_no_login(work / "out", done.stdout, done.stderr)
    (node,) = json.loads((work / "out/fleet/report.json").read_text())["nodes"]
    assert node["result"] == "accept" and not node["bmc"]["left_changed"]
    return " ".join(node["bmc"]["actions"])


@pytest.mark.full("fleet")
@needs_root
def test_ipmi_sim_boots_a_guest_from_the_network(work):
    with Switch(work) as switch:
        switch.ip("address", "add", "10.213.0.1/24", "dev", "br0")
        switch.start("bmc", *ipmi_sim_command(work / "bmc", 9623, write_guest(work, *switch.nic("br0", MAC, ",bootindex=0"))))
        wait_until(lambda: ":9623" in sh(*switch.inside, "ss", "-uln").stdout)
        power_on(work, switch, f"name,mac,bmc\nn1,{MAC},ipmi://127.0.0.1:9623\n", "--dhcp", "10.213.0.50-10.213.0.99")
    assert (work / "bmc/chassis.log").read_text().splitlines() == ["set boot pxe", "set power 1", "set boot none"]


@pytest.mark.full("fleet")
@needs_root
def test_redfish_boots_a_guest_from_virtual_media_without_pxe(work):
    drive = ["-device", "qemu-xhci", "-drive", f"if=none,id=cd,media=cdrom,readonly=on,format=raw,file={work}/served.iso",
             "-device", "usb-storage,drive=cd,bootindex=0"]
    with Switch(work) as switch:
        switch.ip("address", "add", "10.213.0.1/24", "dev", "br0")
        switch.add_dhcp_server("10.213.0.2/24", "10.213.0.50", "10.213.0.99")
        switch.start("bmc", "env", f"PYTHONPATH={TOP}/tests", sys.executable, "-u", __file__, write_guest(work, *drive, *switch.nic("br0", MAC)))
        url = wait_until(lambda: switch.log("bmc").strip())
        assert "Ejected assay.iso" in power_on(work, switch, f"name,bmc\nn1,{url}\n", "--virtual-media")


def run_bmc(guest):
    """The mock runs as a program here, because it must be in the switch's namespace."""
    from bmcs import Redfish, made_up_tree

    def boot(bmc):
        if bmc.boots[-1][0] == "Cd":
            (guest.parent / "served.iso").write_bytes(bmc.disc)
            subprocess.Popen([guest])

    with Redfish(made_up_tree(MAC), on_boot=boot) as bmc:
        print(bmc.url)
        bmc.ended.wait()


if __name__ == "__main__":
    run_bmc(Path(sys.argv[1]))
