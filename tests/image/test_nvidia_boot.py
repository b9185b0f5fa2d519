"""The image with the NVIDIA extension. No guest has a GPU, so `nvidia = "always"` stands in for one."""

import functools
import http.server
import shutil
import threading

import pytest
from guests import IMAGE, checks_in, credential_options, kernel_options
from helpers import TOP, sh

pytestmark = pytest.mark.full("nvidia")
SETTINGS = 'plan = "quick"\nonly = "system.syscall"\ntune = "none"\nfinish = "wait"\n'
INSPECT = """exec >/dev/ttyS0 2>&1
echo "CHECK mounts: $(grep -cE '^nvidia /usr overlay|tree squashfs' /proc/mounts)"
echo "CHECK nvml: $(/usr/libexec/assay/assay-worker-nvml survey 20)"
for name in gpu nccl nccl-hosts; do echo "CHECK ${name/-/ }: $(/usr/libexec/assay/assay-worker-$name 2>&1)"; done
echo '{"probe": "gpu.flops", "metrics": ["fp64"], "channel": "/run/said"}' >/run/job.json
: >/run/said
/usr/libexec/assay/assay-worker-gpu /run/job.json
echo "CHECK cuda: $(head -n 1 /run/said)"
echo "CHECK verdict: $(grep -A 3 '"verdict"' /run/assay/reports/*/report.json | tr -d '\\n')"
systemctl poweroff --force --force
"""


@pytest.fixture(scope="module")
def image():
    sh(TOP / "image/build", "--nvidia", timeout=5400)
    return IMAGE


def boot(work, settings, *options):
    credentials = {"assay.settings": SETTINGS + settings, "assay.inspect": INSPECT,
                   "systemd.unit-dropin.assay.service": "[Service]\nExecStartPost=/bin/bash ${CREDENTIALS_DIRECTORY}/assay.inspect\n"}
    screen = sh(TOP / "image/guest", "--small", *credential_options(work / "credentials", credentials), *options, timeout=2400).stdout
    return screen, checks_in(screen)


def boot_from_network(work, folder, settings):
    """Returns the screen, its checks, and what was asked of the server."""
    asked = []

    class Files(http.server.SimpleHTTPRequestHandler):
        def log_message(self, *words):
            asked.append(self.path)

    with http.server.HTTPServer(("127.0.0.1", 0), functools.partial(Files, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        # restrict=on: the guest reaches nothing but this one forwarded port.
        relay = f"guestfwd=tcp:10.0.2.100:80-cmd:socat - TCP:127.0.0.1:{server.server_port}"
        result = boot(work, settings, *kernel_options("assay.nvidia-url=http://10.0.2.100/"),
                      "-netdev", f"user,id=net,restrict=on,{relay}", "-device", "virtio-net-pci,netdev=net")
        server.shutdown()
    return *result, asked


def test_from_the_boot_disk_it_mounts_and_the_module_loads_as_far_as_no_device(image, work):
    screen, checks = boot(work, 'nvidia = "always"\n',
                          "-drive", "if=pflash,format=raw,readonly=on,file=/usr/share/OVMF/OVMF_CODE_4M.fd",
                          "-drive", f"if=none,id=boot,format=raw,snapshot=on,file={image}/assay.img",
                          "-device", "virtio-blk-pci,drive=boot,bootindex=0")
    assert "The NVIDIA extension is verified and mounted" in screen and checks["mounts"] == "2", screen
    assert "NVRM: No NVIDIA GPU found" in screen and "NVIDIA's driver did not load: No such device" in screen
    assert "Driver Not Loaded" in checks["nvml"]  # The real library's words.
    assert all("This is an internal worker program" in checks[name] for name in ("gpu", "nccl", "nccl hosts"))
    assert "CUDA shows no GPU" in checks["cuda"]
    assert "incomplete" in checks["verdict"] and "Saved assay-" in screen


def test_one_that_was_tampered_with_is_fetched_and_refused(image, work):
    shutil.copy(image / "assay-nvidia.raw", work)
    with open(work / "assay-nvidia.raw", "r+b") as file:
        file.seek(200_000_000)
        byte = file.read(1)
        file.seek(-1, 1)
        file.write(bytes([byte[0] ^ 1]))
    screen, checks, asked = boot_from_network(work, work, 'nvidia = "always"\n')
    assert asked == ["/assay-nvidia.raw"] and "The extension was refused" in screen, screen
    assert checks["mounts"] == "0" and "incomplete" in checks["verdict"]


def test_after_a_network_boot_it_is_fetched_and_mounted(image, work):
    screen, checks, _ = boot_from_network(work, image, 'nvidia = "always"\n')
    assert checks["mounts"] == "2" and "NVRM: No NVIDIA GPU found" in screen, screen


def test_a_node_without_nvidia_devices_does_not_fetch_it(image, work):
    screen, checks, asked = boot_from_network(work, image, "")
    assert asked == [] and checks["mounts"] == "0" and "accept" in checks["verdict"], screen
