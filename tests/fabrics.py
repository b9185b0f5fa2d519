"""Made-up InfiniBand fabrics in ibnetdiscover's format, which ibsim also reads; and ibsim with OpenSM, in a private namespace."""

import contextlib
import itertools
import os
import subprocess
import time
from pathlib import Path

from helpers import end_processes_in, sh, write_script

NAMESPACES = itertools.count()


class Fabric:
    def __init__(self):
        self.nodes, self.ports = {}, {}

    def add(self, name, description=None, switch=False):
        number = len(self.nodes) + 1
        self.nodes[name] = (switch, (0x2000000 if switch else 0x1000000) + 16 * number, description or name)
        self.ports[name] = {}

    def guid(self, name):
        return f"0x{self.nodes[name][1]:016x}"

    def end(self, name, port):
        """As a finding names it."""
        return {"name": name, "port": str(port), "guid": self.guid(name)}

    def link(self, a, a_port, b, b_port, rate="4xEDR"):
        self.ports[a][a_port], self.ports[b][b_port] = (b, b_port, rate), (a, a_port, rate)

    def pull(self, name, port):
        far, far_port, _ = self.ports[name].pop(port)
        del self.ports[far][far_port]
        return far, far_port

    def slow(self, name, port, rate):
        self.link(name, port, *self.pull(name, port), rate)

    def swap(self, a, a_port, b, b_port):
        one, other = self.pull(a, a_port), self.pull(b, b_port)
        self.link(a, a_port, *other)
        self.link(b, b_port, *one)

    def text(self):
        def label(name):
            switch, guid, _ = self.nodes[name]
            return f'"{"S" if switch else "H"}-{guid:016x}"'

        def port_guid(name, port):
            switch, guid, _ = self.nodes[name]
            return "" if switch else f"({guid + port:x}) "

        lines = []
        for name, (switch, guid, description) in self.nodes.items():
            lines += ["", f"devid={'0xcb20' if switch else '0x1017'}", f"{'switch' if switch else 'ca'}guid=0x{guid:x}"]
            size = max([64, *self.ports[name]]) if switch else 1
            lines.append(f'{"Switch" if switch else "Ca"}\t{size} {label(name)}\t\t# "{description}"' + " enhanced port 0" * switch)
            for port, (far, far_port, rate) in sorted(self.ports[name].items()):
                lines.append(f'[{port}]{port_guid(name, port)}\t{label(far)}[{far_port}]{port_guid(far, far_port)}\t\t# "{self.nodes[far][2]}" lid 0 {rate}')
        return "\n".join(lines[1:]) + "\n"

    def save(self, file):
        file.write_text(self.text())
        return file


def fat_tree(hosts=64, rails=8, group=32, spines=8, parallel=4, pod=None, cores=0, host_name="gpu{:02}"):
    """Rail-optimised: each `group` of hosts has a leaf for each rail. With `cores`, each `pod` of groups has spines of its own."""
    fabric = Fabric()
    groups = -(-hosts // group)
    pod = pod or groups
    adapters = {(host, rail): f"{host_name.format(host + 1)} mlx5_{rail}" for host in range(hosts) for rail in range(rails)}
    for name in adapters.values():
        fabric.add(name)
    leaves = [f"leaf{number + 1}-{rail}" for number in range(groups) for rail in range(rails)]
    uppers = [f"spine{number + 1}" for number in range(spines * -(-groups // pod))]
    for name in [*leaves, *uppers, *(f"core{number + 1}" for number in range(cores * spines))]:
        fabric.add(name, f"MF0;{name}:MSB7800/U1", switch=True)
    for (host, rail), name in adapters.items():
        fabric.link(name, 1, leaves[host // group * rails + rail], host % group + 1)
    for (number, leaf), spine, cable in itertools.product(enumerate(leaves), range(spines), range(parallel)):
        own_pod, place = divmod(number, pod * rails)
        fabric.link(leaf, group + 1 + spine * parallel + cable, uppers[own_pod * spines + spine], 1 + place * parallel + cable)
    for (number, spine), core in itertools.product(enumerate(uppers), range(cores)):
        fabric.link(spine, pod * rails * parallel + 1 + core, f"core{number % spines * cores + core + 1}", number // spines + 1)
    return fabric


def large_fabric():
    """8,192 adapters on three levels of 64-port switches."""
    return fat_tree(hosts=1024, spines=32, parallel=1, pod=4, cores=4, host_name="gpu{:04}")


class Simulator(contextlib.AbstractContextManager):
    """`under` runs a command in the namespace, where the InfiniBand tools reach the simulator."""

    def __init__(self, work, fabric, namespace=None):
        self.work, self.fabric, self.owns_namespace = work, fabric, namespace is None
        self.namespace = namespace or f"assay{os.getpid()}-ib{next(NAMESPACES)}"
        self.inside = ["ip", "netns", "exec", self.namespace]
        self.preload = f"LD_PRELOAD={next(Path('/usr/lib').glob('*/umad2sim/libumad2sim.so'))}"
        for tool in ("ibnetdiscover", "ibqueryerrors", "perfquery"):
            write_script(work / "ib" / tool, f'cd {work}/ib; exec env {self.preload} /usr/sbin/{tool} "$@"')
        self.path = {"PATH": f"{work}/ib:{os.environ['PATH']}:/usr/sbin"}
        self.under = [*self.inside, "env", f"PATH={self.path['PATH']}"]

    def __enter__(self):
        with contextlib.ExitStack() as undo:
            undo.callback(self.__exit__)
            self.start()
            undo.pop_all()
        return self

    def start(self):
        self.process = None
        if self.owns_namespace:
            sh("ip", "netns", "add", self.namespace)
        switches = sum(switch for switch, _, _ in self.fabric.nodes.values())
        sizes = ["-N", len(self.fabric.nodes) + 1, "-S", switches + 1, "-P", 66 * switches + 2 * len(self.fabric.nodes)]
        with open(self.work / "ibsim.log", "w") as log:
            command = [*self.inside, "stdbuf", "-oL", "ibsim", "-s", *sizes, self.fabric.save(self.work / "fabric.net")]
            self.process = subprocess.Popen([str(word) for word in command], stdin=subprocess.PIPE, stdout=log, stderr=log, text=True)
        self.await_log("Network simulator ready")
        self.sweep()

    def await_log(self, words):
        deadline = time.monotonic() + 300
        while words not in (log := (self.work / "ibsim.log").read_text()):
            assert time.monotonic() < deadline and self.process.poll() is None, log[-2000:]
            time.sleep(0.05)

    def sweep(self):
        sh(*self.inside, "env", self.preload, f"OSM_CACHE_DIR={self.work}/ib", f"OSM_TMP_DIR={self.work}/ib", "opensm", "--once",
           "--log_file", self.work / "opensm.log", cwd=self.work / "ib")

    def tell(self, verb, switch, port, rest=""):
        done = f"# done {time.monotonic_ns()}"
        self.process.stdin.write(f'{verb} "S-{self.fabric.guid(switch)[2:]}"[{port}] {rest}\n')
        self.process.stdin.flush()
        time.sleep(0.2)
        self.process.stdin.write(done + "\n")
        self.process.stdin.flush()
        self.await_log(done)

    def __exit__(self, *error):
        if self.process:
            self.process.kill()
            self.process.wait()
        if self.owns_namespace:
            end_processes_in(self.namespace)
            sh("ip", "netns", "delete", self.namespace, check=False)
