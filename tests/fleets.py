"""Nodes played by the test: signed reports made in Python, and a collector on loopback to send them to."""

import base64
import contextlib
import hashlib
import http.client
import json
import re
import socket
import struct
import subprocess
import time

from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from helpers import ASSAY


def b64(data):
    return base64.b64encode(data).decode()


def compact(value):
    return json.dumps(value, separators=(",", ":")).encode()


class Signer:
    def __init__(self):
        self.key = Ed25519PrivateKey.generate()
        public = self.key.public_key()
        self.pem = public.public_bytes(serialization.Encoding.PEM, serialization.PublicFormat.SubjectPublicKeyInfo)
        raw = public.public_bytes(serialization.Encoding.Raw, serialization.PublicFormat.Raw)
        blob = b"".join(struct.pack(">I", len(part)) + part for part in (b"ssh-ed25519", raw))
        self.fingerprint = "SHA256:" + b64(hashlib.sha256(blob).digest()).rstrip("=")

    def seal(self, report, extra=()):
        files = {"report.json": compact(report), "signer.pub": self.pem, **dict(extra)}
        subjects = [{"name": name, "digest": {"sha256": hashlib.sha256(data).hexdigest()}} for name, data in files.items()]
        payload = compact({"_type": "https://in-toto.io/Statement/v1", "subject": subjects,
                           "predicateType": "urn:assay:report:1", "predicate": {}})
        kind = "application/vnd.in-toto+json"
        signature = self.key.sign(f"DSSEv1 {len(kind)} {kind} {len(payload)} ".encode() + payload)
        envelope = {"payloadType": kind, "payload": b64(payload), "signatures": [{"keyid": self.fingerprint, "sig": b64(signature)}]}
        return {**files, "report.dsse.json": compact(envelope) + b"\n"}

    def message(self, context, value):
        text = json.dumps(value)
        signature = self.key.sign(f"Assay notice 1 {len(context)} {context} {text}".encode())
        return json.dumps({"text": text, "signer": self.pem.decode(), "signature": b64(signature)}) + "\n"

    def write(self, folder, report, extra=()):
        for name, data in self.seal(report, extra).items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(data)


def node_report(name, flops=1e12, **run):
    figure = {"probe": "cpu.flops", "metric": "fp64", "unit": "FLOP/s", "headline": True, "value": flops, "samples": [flops] * 6}
    return {"schema": "assay.report/1", "run": {"id": f"run-{name}", "plan": "quick", "only": ["cpu.flops"], "required": ["cpu.flops"], "cores_used": 8, **run},
            "node": {"id": name, "name": name, "platform": {"kind": "bare-metal", "serial": f"S-{name}"}},
            "inventory": {"cpu": {"model": "Made-up CPU", "cores": 8}, "memory_bytes": 2**36},
            "baselines": [{"part": "cpu 8 x made-up cpu", "probe": "cpu.flops", "metric": "fp64", "mark": 1e9}],
            "measurements": [figure], "verdict": {"result": "accept"}}


def mac_of(number):
    return "52:54:00:00:%02x:%02x" % divmod(number, 256)


class Collector(contextlib.AbstractContextManager):
    def __init__(self, work, count, *options, nodes=None, out=None):
        self.work, self.out = work, out or work / "campaign"
        (work / "image").mkdir(exist_ok=True)
        for name in ("efi", "vmlinuz", "initrd", "cmdline"):
            (work / f"image/assay.{name}").write_text(name)
        (work / "nodes.csv").write_text("name,mac\n" + "".join(f"n{i},{mac_of(i)}\n" for i in range(count)))
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        self.command = [ASSAY, "serve", "--interface", "lo", "--dhcp", "off", "--port", str(self.port), "--image", work / "image",
                        "--nodes", nodes or work / "nodes.csv", "--out", self.out, "--json", *options]
        self.start()

    def start(self):
        with open(self.work / "serve.log", "a") as log, open(self.work / "serve.json", "w") as result:
            self.process = subprocess.Popen(self.command, stdout=result, stderr=log)
        while self.process.poll() is None:
            with contextlib.suppress(OSError):
                return self.ask("GET", "/status.json")
            time.sleep(0.05)
        raise AssertionError((self.work / "serve.log").read_text())

    def __exit__(self, *error):
        self.process.kill()
        self.process.wait()

    def ask(self, method, path, body=None, headers=()):
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", self.port, timeout=120)) as connection:
            connection.request(method, path, body, dict(headers))
            answer = connection.getresponse()
            return answer.status, answer.read().decode()

    def states(self):
        return {node["name"]: node["state"] for node in json.loads(self.ask("GET", "/status.json")[1])["nodes"]}


class Node:
    """Booted, and joined."""

    def __init__(self, collector, number, name=None, mac=None):
        self.collector, self.name, self.signer = collector, name or f"n{number}", Signer()
        self.nonce = re.search(r"assay.nonce=(\w+)", collector.ask("GET", f"/boot/{mac or mac_of(number)}")[1])[1]
        self.orders = self.post("join", {"signer": self.signer.fingerprint, "ssh_key": f"key of {self.name}"})
        campaign = self.orders["settings"][-1].removeprefix("label=campaign=")
        self.report = node_report(self.name, nonce=self.nonce, labels={"campaign": campaign})

    def post(self, route, value):
        status, text = self.collector.ask("POST", f"/{route}/{self.nonce}", compact(value))
        assert status == 200, text
        return json.loads(json.loads(text)["text"])

    def upload(self, files=None, kind="report"):
        body = compact({"files": {name: b64(data) for name, data in (files or self.signer.seal(self.report)).items()}})
        return self.collector.ask("PUT", f"/{kind}/{self.nonce}", body)[0]
