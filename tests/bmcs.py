"""Simulated BMCs: a Redfish mock with the vendors' traps, and OpenIPMI's ipmi_sim."""

import base64
import contextlib
import copy
import http.server
import json
import ssl
import sys
import tarfile
import threading
import time
import urllib.request
from pathlib import Path

from helpers import SHARED, write_script

USER, PASSWORD = "rack-operator", 's3"cr#t\\,x'
LOGIN = {"ASSAY_BMC_USER": USER, "ASSAY_BMC_PASSWORD": PASSWORD}
BASIC = base64.b64encode(f"{USER}:{PASSWORD}".encode()).decode()
V1 = "/redfish/v1"
SYSTEM = V1 + "/Systems/1"
ENABLED, TARGET, MODE = (f"BootSourceOverride{name}" for name in ("Enabled", "Target", "Mode"))


def wait_until(holds, seconds=60):
    end = time.monotonic() + seconds
    while not (result := holds()):
        assert time.monotonic() < end, "it never happened"
        time.sleep(0.05)
    return result


def assert_no_login(*outputs):
    """Each is a text, or a folder of files. Signed files hold JSON within JSON, and envelopes hold no names."""
    for output in outputs:
        for text in [output] if isinstance(output, str) else [file.read_bytes().decode(errors="replace") for file in output.rglob("*") if file.is_file()]:
            for secret in (USER, PASSWORD.split('"')[1][:4], BASIC):
                assert secret not in text, text[max(text.find(secret) - 200, 0):][:400]


def link(path):
    return {"@odata.id": path}


def captured_tree(name):
    with tarfile.open(SHARED / f"bmc/{name}.tar.gz") as archive:
        return {"/" + str(Path(file.name).parent): json.load(archive.extractfile(file)) for file in archive if file.name.endswith("index.json")}


def made_up_tree(*macs, bios="2.1", profile="Performance"):
    """A server with a GPU baseboard, which comes first among the systems."""
    tree = {}

    def put(path, **members):
        tree[V1 + path] = {**link(V1 + path), "Id": path.split("/")[-1], "Name": path.split("/")[-1], **members}
        return link(V1 + path)

    def collection(path, *members):
        return put(path, Members=list(members))

    tag = "".join(macs[:1]).replace(":", "")
    events = [{**link(f"{SYSTEM}/LogServices/SEL/Entries/{i}"), "Id": str(i), "Created": f"2026-01-{i:02}T00:00:00Z", "Severity": severity, "Message": text}
              for i, severity, text in [(10, "Critical", "CPU 2 has a thermal trip"), (9, "OK", f"{USER} logged in with {PASSWORD}")]]
    drive = "/Managers/1/VirtualMedia/CD"
    actions = {f"#VirtualMedia.{name}": {"target": f"{V1}{drive}/Actions/{name}"} for name in ("InsertMedia", "EjectMedia")}
    manager = put("/Managers/1", VirtualMedia=collection(
        "/Managers/1/VirtualMedia", put("/Managers/1/VirtualMedia/Floppy", MediaTypes=["Floppy"], Inserted=False),
        put(drive, MediaTypes=["CD", "DVD"], Inserted=False, Image=None, Actions=actions)))
    gpus = put("/Chassis/HGX", ChassisType="Zone", EnvironmentMetrics=put("/Chassis/HGX/EnvironmentMetrics", PowerWatts={"Reading": 800}))
    chassis = put("/Chassis/1", ChassisType="RackMount",
                  Power=put("/Chassis/1/Power", PowerControl=[{"Name": "System", "PowerConsumedWatts": 4000}]),
                  Thermal=put("/Chassis/1/Thermal", Temperatures=[{"Name": "CPU 2", "ReadingCelsius": 104, "Status": {"Health": "Critical"}}]))
    host = put("/Systems/1", Model="Made-up server", PowerState="Off", BiosVersion=bios, Links={"Chassis": [gpus, chassis], "ManagedBy": [manager]},
               Boot={ENABLED: "Disabled", TARGET: "None", MODE: "UEFI", "BootOrder": ["Disk", "Network"]},
               Actions={"#ComputerSystem.Reset": {"target": SYSTEM + "/Actions/Reset", "ResetType@Redfish.AllowableValues": ["On", "ForceOff"]}},
               Bios=put("/Systems/1/Bios", Attributes={"Profile": profile, "SystemServiceTag": tag, "SetupPassword": "hash-" + tag,
                                                       "BootOrder": f"PXE {''.join(macs[:1])}"}),
               EthernetInterfaces=collection("/Systems/1/Ports", *(put(f"/Systems/1/Ports/{i}", MACAddress=mac.upper()) for i, mac in enumerate(macs))),
               LogServices=collection("/Systems/1/LogServices", put("/Systems/1/LogServices/SEL", Entries=collection("/Systems/1/LogServices/SEL/Entries", *events))))
    firmware = [put(f"/UpdateService/FirmwareInventory/{name}", Version=version)
                for name, version in [(f"Installed-1-{bios}__BIOS.Setup.1-1", bios), (f"Previous-1-{tag}__BIOS.Setup.1-1", tag), ("BMC", "7.1")]]
    put("", Systems=collection("/Systems", put("/Systems/HGX_Baseboard_0", PowerState="On"), host), Chassis=collection("/Chassis", gpus, chassis),
        Managers=collection("/Managers", manager),
        UpdateService=put("/UpdateService", FirmwareInventory=collection("/UpdateService/FirmwareInventory", *firmware)))
    return tree


class Redfish(contextlib.AbstractContextManager):
    """Serves a tree on loopback. These are the traps:

    needs-mode     Supermicro: an override without the mode sets it to Legacy
    reverts-once   Supermicro: 200, and the first override is gone soon after it
    reverts        The same, every time
    refuses-mode   HPE: 400 for the mode
    pending        AMI and OpenBMC: the override goes to the resource of pending settings, with If-Match
    continuous     Once becomes Continuous
    stuck          The node never gets as far as using its override
    hangs          No answer to anything
    """

    def __init__(self, tree, *traps, certificate=None, password=PASSWORD, power="Off", on_boot=None):
        self.tree, self.traps, self.on_boot = tree, set(traps), on_boot
        self.path = next(path for path, found in tree.items() if isinstance(found, dict) and "#ComputerSystem.Reset" in found.get("Actions", {}))
        self.system = tree[self.path]
        self.system["PowerState"] = power or self.system["PowerState"]
        if "pending" in traps and "@Redfish.Settings" not in self.system:
            self.system["@Redfish.Settings"] = {"SettingsObject": link(self.path + "/SD")}
            tree[self.path + "/SD"] = {"Boot": copy.deepcopy(self.system["Boot"])}
        self.settings_path = self.system["@Redfish.Settings"]["SettingsObject"]["@odata.id"] if "pending" in traps else self.path
        self.boot = tree[self.settings_path]["Boot"]
        self.boot_before = copy.deepcopy(self.boot)
        self.expected = password and "Basic " + base64.b64encode(f"{USER}:{password}".encode()).decode()
        self.requests, self.logins, self.writes, self.boots, self.disc = [], [], [], [], None
        self.ended = threading.Event()
        self.server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), self.handler())
        self.server.handle_error = lambda *_: None  # Clients hang up on purpose.
        if certificate:
            self.context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            self.context.load_cert_chain(certificate)
            self.server.socket = self.context.wrap_socket(self.server.socket, server_side=True)
        self.url = f"{'https' if certificate else 'http'}://127.0.0.1:{self.server.server_port}"
        threading.Thread(target=self.server.serve_forever, args=[0.02], daemon=True).start()

    def __exit__(self, *error):
        self.ended.set()
        self.server.shutdown()
        self.server.server_close()

    def handler(self):
        bmc = self

        class Handler(http.server.BaseHTTPRequestHandler):
            protocol_version = "HTTP/1.1"
            wbufsize = -1

            def respond(self):
                body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "null")
                status, answer, *more = bmc.answer(self.command, self.path.rstrip("/"), self.headers, body)
                data = answer if isinstance(answer, bytes) else json.dumps(answer).encode()
                self.send_response(status)
                for name, value in {"Content-Length": len(data), "ETag": f'"{len(bmc.writes)}"', **dict(*more)}.items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(data)

            do_GET = do_PATCH = do_POST = do_PUT = do_DELETE = respond

            def log_message(self, *words):
                pass

        return Handler

    def answer(self, method, path, headers, body):
        self.requests.append((method, path))
        self.logins += headers.get_all("Authorization", [])
        if "hangs" in self.traps:
            self.ended.wait()
        if self.expected and path != V1 and headers["Authorization"] != self.expected:
            return 401, {"error": {"message": f"Bad login {headers['Authorization']}"}}
        if method == "GET":
            found = self.tree.get(path)
            return found() if callable(found) else (404, {}) if found is None else (200, found)
        matches = headers["If-Match"] == f'"{len(self.writes)}"'
        self.writes.append((method, path, body))
        if method == "PATCH":
            return (428, {}) if "pending" in self.traps and not matches else self.patch(path, body["Boot"])
        return self.reset(body["ResetType"]) if path.endswith("Reset") else self.change_media(path, body)

    def patch(self, path, wanted):
        allowed = self.boot.get(TARGET + "@Redfish.AllowableValues")
        if (path != self.settings_path or (MODE in wanted and ("refuses-mode" in self.traps or MODE not in self.boot))
                or (allowed and wanted.get(TARGET, "None") not in allowed)):
            return 400, {"error": {"@Message.ExtendedInfo": [{"Message": f"{USER} may not write this property"}]}}
        before = dict(self.boot)
        self.boot.update({MODE: "Legacy"} if "needs-mode" in self.traps else {}, **wanted)
        if wanted[ENABLED] == "Once" and "continuous" in self.traps:
            self.boot[ENABLED] = "Continuous"
        if wanted[ENABLED] == "Once" and self.traps & {"reverts", "reverts-once"}:
            self.traps.discard("reverts-once")
            self.boot.update(before)
        return 200, {}

    def reset(self, kind):
        if kind not in ("On", "ForceOff") or (kind == "On") == (self.system["PowerState"] == "On"):
            return 409, {}
        self.system["PowerState"] = "On" if kind == "On" else "Off"
        if kind == "On":
            source = "Hdd" if self.boot[ENABLED] == "Disabled" else self.boot[TARGET]
            if self.boot[ENABLED] == "Once" and "stuck" not in self.traps:
                self.boot.update({ENABLED: "Disabled", TARGET: self.boot_before[TARGET]})
            self.boots.append((source, self.boot.get(MODE)))
            if self.on_boot:
                self.on_boot(self)
        return 200, {}

    def change_media(self, path, body):
        drive = self.tree[path.split("/Actions")[0]]
        if path.endswith("EjectMedia"):
            drive.update(Inserted=False, Image=None)
            return 200, {}
        # As real ones do, it asks for the size, and reads in ranges.
        fetch = urllib.request.build_opener(urllib.request.ProxyHandler({})).open
        size = int(fetch(urllib.request.Request(body["Image"], method="HEAD")).headers["Content-Length"])
        cut = 32768 + 900  # Within the collector's note.
        self.disc = b"".join(fetch(urllib.request.Request(body["Image"], headers={"Range": f"bytes={first}-{last}"})).read()
                             for first, last in [(0, cut - 1), (cut, size - 1)])
        drive.update(Inserted=True, Image=body["Image"])
        drive["Actions"].setdefault("#VirtualMedia.EjectMedia", {"target": path.replace("Insert", "Eject")})
        return 200, {}

    def media(self):
        return [found["Image"] for found in self.tree.values() if isinstance(found, dict) and found.get("Inserted")]


def ipmi_sim_command(folder, port, on_network_boot):
    """The command of a BMC on loopback. Its chassis logs to `chassis.log`, and runs that shell command at a network boot."""
    folder.mkdir()
    (folder / "boot").write_text("none")
    write_script(folder / "chassis", f"""cd {folder} && shift
is_on() {{ [[ -e on ]]; }}
case "$*" in
"get power") is_on && echo power:1 || echo power:0 ;;
"get boot") echo "boot:$(<boot)" ;;
"set boot "*) echo "$*" >>chassis.log && echo "$3" >boot ;;
"set power 0") echo "$*" >>chassis.log && rm -f on ;;
"set power 1")
    echo "$*" >>chassis.log && touch on
    [[ $(<boot) != pxe ]] || setsid bash -c '{on_network_boot}' </dev/null >node.log 2>&1 &
    ;;
esac""")
    (folder / "lan.conf").write_text(f"""name "bmc"
set_working_mc 0x20
  startlan 1
    addr 127.0.0.1 {port}
    priv_limit admin
    allowed_auths_callback md5
    allowed_auths_user md5
    allowed_auths_operator md5
    allowed_auths_admin md5
    guid a123456789abcdefa123456789abcdef
  endlan
  chassis_control "{folder}/chassis 0x20"
  user 2 true "{USER}" "{PASSWORD}" admin 10 md5
""")
    # A full sensor record for degrees Celsius, and a FRU with only a product area.
    sensor = bytes([0x20, 0, 1, 3, 1, 0x67, 0x48, 1, 1, *bytes(6), 0, 1, 0, 0, 1, *bytes(9), 0xff, *bytes(12), 0xc8]) + b"CPU Temp"
    product = b"\x01\x04\x00\xc4Acme\xc4R100\xc0\xc0\xc3SN7\xc0\xc0\xc1".ljust(31, b"\0")
    fru = bytes([1, 0, 0, 0, 1, 0, 0, 0xfe]) + product + bytes([-sum(product) % 256])
    (folder / "bmc.emu").write_text(f"""mc_setbmc 0x20
mc_add 0x20 0 no-device-sdrs 0x23 9 8 0x9f 0x1291 0xf02
sel_enable 0x20 1000 0x0a
sel_add 0x20 0x02 0 0 0 0 0x20 0 4 1 1 1 0x09 0xff 0xff
main_sdr_add 0x20 0 0 0x51 1 {len(sensor)} {" ".join(map(str, sensor))}
sensor_add 0x20 0 1 1 1
sensor_set_value 0x20 0 1 96 0
sensor_set_event_support 0x20 0 1 enable scanning per-state {" ".join(["0" * 15] * 4)}
mc_add_fru_data 0x20 0 {len(fru)} data {" ".join(map(str, fru))}
mc_enable 0x20
""")
    return ["ipmi_sim", "-n", "-c", folder / "lan.conf", "-f", folder / "bmc.emu", "-s", folder]


def played_node_command(url, mac, name):
    return f"PYTHONPATH={Path(__file__).parent} {sys.executable} -m bmcs {url} {mac} {name}"


def play_node(url, mac, name):
    """Boots, joins and reports, as a node that a chassis has started."""
    from fleets import Collector, Node
    collector = Collector.__new__(Collector)
    collector.port = int(url.rsplit(":", 1)[1])
    assert Node(collector, 0, name, mac).upload() == 201


if __name__ == "__main__":
    play_node(*sys.argv[1:])
