"""Guests of the image on a private switch: bridges and taps in a network namespace with no route out."""

import base64
import contextlib
import http.server
import os
import re
import subprocess
import threading

from helpers import BUILD, TOP, end_processes_in, sh

IMAGE = BUILD / "image"
EMULATORS_FAULT = 75
OVMF = ["-drive", "if=pflash,format=raw,readonly=on,file=/usr/share/OVMF/OVMF_CODE_4M.fd"]


def credential_options(folder, credentials):
    """QEMU options that hand these files to the guest's systemd."""
    options = []
    folder.mkdir(exist_ok=True)
    for name, text in credentials.items():
        (folder / name).write_text(f"io.systemd.credential.binary:{name}={base64.b64encode(text.encode()).decode()}")
        options += ["-smbios", f"type=11,path={folder / name}"]
    return options


def kernel_options(parameters, initrd=IMAGE / "assay.initrd"):
    line = (IMAGE / "assay.cmdline").read_text().strip()
    return ["-kernel", IMAGE / "assay.vmlinuz", "-initrd", initrd, "-append", f"{line} {parameters}"]


@contextlib.contextmanager
def report_receiver(work, refusals=0):
    """Saves an upload to http://10.0.2.100/ as report.tar. Yields QEMU's options for the NIC, and the paths asked for."""
    paths = []

    class Receiver(http.server.BaseHTTPRequestHandler):
        def do_PUT(self):
            (work / "report.tar").write_bytes(self.rfile.read(int(self.headers["Content-Length"])))
            paths.append(self.path)
            self.send_response(503 if len(paths) <= refusals else 201)
            self.end_headers()

    with http.server.HTTPServer(("127.0.0.1", 0), Receiver) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        # restrict=on: the guest reaches nothing but this one forwarded port.
        relay = f"guestfwd=tcp:10.0.2.100:80-cmd:socat - TCP:127.0.0.1:{server.server_port}"
        yield ["-netdev", f"user,id=net,restrict=on,{relay}", "-device", "virtio-net-pci,netdev=net"], paths
        server.shutdown()


def virtio_ring():
    """The entries in a virtio NIC's ring, by QEMU's own word. Versions differ, and some ignore rx_queue_size."""
    said = sh("qemu-system-x86_64", "-machine", "q35", "-S", "-display", "none", "-nodefaults", "-device", "virtio-net-pci,id=nic",
              "-monitor", "stdio", input="info virtio-queue-status /machine/peripheral/nic/virtio-backend 0\nquit\n").stdout
    return re.search(r" num: +(\d+)", said)[1]


def checks_in(screen):
    return dict(re.findall(r"CHECK ([a-z ]+): (.*)", screen))


class Switch:
    def __init__(self, work, bridges=("br0",)):
        self.work = work
        self.bridges = bridges
        self.name = f"assay{os.getpid()}-guests"
        self.inside = ["ip", "netns", "exec", self.name]
        self.namespaces = [self.name]
        self.processes = []
        self.taps = 0

    def __enter__(self):
        sh("ip", "netns", "add", self.name)
        self.ip("link", "set", "lo", "up")
        for bridge in self.bridges:
            self.ip("link", "add", "name", bridge, "mtu", "9000", "up", "type", "bridge", "mcast_snooping", "0")
        return self

    def __exit__(self, *error):
        for name in self.namespaces:
            end_processes_in(name)
            sh("ip", "netns", "delete", name)
        for process in self.processes:
            process.wait()

    def add_dhcp_server(self, address, first, last):
        """The site's own, on a host of its own. It knows nothing of booting."""
        site = self.name + "-site"
        sh("ip", "netns", "add", site)
        self.namespaces.append(site)
        self.ip("link", "add", "name", "site", "master", "br0", "up", "type", "veth", "peer", "name", "eth0", "netns", site)
        sh("ip", "-netns", site, "address", "add", address, "dev", "eth0")
        sh("ip", "-netns", site, "link", "set", "eth0", "up")
        self.start("site", "ip", "netns", "exec", site, "dnsmasq", "--no-daemon", "--conf-file=/dev/null", "--port=0", "--no-ping",
                   "--leasefile-ro", "--dhcp-option=option:router", f"--dhcp-range={first},{last}")

    def ip(self, *words):
        sh("ip", "-netns", self.name, *words)

    def nic(self, bridge, mac, options="", queues=1):
        """QEMU options for a virtio NIC on that bridge."""
        self.taps += 1
        tap = f"tap{self.taps}"
        self.ip("tuntap", "add", "dev", tap, "mode", "tap", *(["multi_queue"] if queues > 1 else []))
        self.ip("link", "set", tap, "mtu", "9000", "master", bridge, "up")
        if queues > 1:
            options += f",mq=on,vectors={2 * queues + 2}"
        return ["-netdev", f"tap,id={tap},ifname={tap},script=no,downscript=no,queues={queues}",
                "-device", f"virtio-net-pci,netdev={tap},mac={mac}{options}"]

    def start(self, name, *command):
        """Its output goes to NAME.log."""
        with open(self.work / f"{name}.log", "w") as log:
            self.processes.append(subprocess.Popen([*self.inside, *map(str, command)], stdin=subprocess.DEVNULL,
                                                   stdout=log, stderr=subprocess.STDOUT,
                                                   env={**os.environ, "PATH": os.environ["PATH"] + ":/usr/sbin"}))
        return self.processes[-1]

    def boot(self, name, *options):
        return self.start(name, TOP / "image/guest", "--small", *options)

    def log(self, name):
        return (self.work / f"{name}.log").read_text(errors="replace")
