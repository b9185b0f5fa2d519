"""Quotes of a software TPM whose PCRs are set as a boot would set them. tests/image boots the real thing."""

import base64
import hashlib
import json
import shutil
import struct
from types import SimpleNamespace

import pytest
from fleets import Collector
from helpers import BUILD, TOP, assay, assay_json, run, sh
from tpms import attestation_of, documented_checkquote, flip_a_bit, software_tpm

pytestmark = pytest.mark.measures


def digest(data):
    return hashlib.sha256(data.encode() if isinstance(data, str) else data).hexdigest()


FIRMWARE = [digest("Calling EFI Application from Boot Option"), digest(bytes(4))]
UKI, KERNEL, IPXE, SECTIONS, OTHER = map(digest, ["uki", "kernel", "ipxe", "sections", "other"])
PUBLISHED = {"schema": "assay.measurements/1", "image": "v1", "uki": UKI, "kernel": KERNEL, "loaders": {"ipxe.efi": IPXE},
             "pcr11": digest(bytes(32) + bytes.fromhex(SECTIONS))}
SETTINGS = [{"name": "settings", "sha256": digest("")}]


def event_log(digests):
    header = b"Spec ID Event03\0" + bytes(8) + struct.pack("<IHHHH", 2, 4, 20, 11, 32) + b"\0"
    events = [struct.pack("<IIIH20sH32sI", 4, 0x80000003, 2, 4, b"", 11, bytes.fromhex(one), 1) + b"x" for one in digests]
    return struct.pack("<II20sI", 0, 3, b"", len(header)) + header + b"".join(events)


@pytest.fixture
def node(work):
    fingerprint = assay_json("keygen", "--out", work / "site")["fingerprint"]
    run(work, "--only", "system.syscall", "--key", "site.key", "--nonce", "n-1", seconds=0.1)
    report = (work / "report-0").rename(work / "r")
    (work / "image.json").write_text(json.dumps(PUBLISHED))
    with software_tpm(work / "tpm") as tcti:
        def tool(name, *arguments):
            return sh(f"tpm2_{name}", *arguments, env={"TPM2TOOLS_TCTI": tcti}, cwd=work)

        def helper(*arguments):
            return sh(BUILD / "libexec/assay/assay-tpm", tcti, work / "root", *arguments).stdout

        def boot(code=(UKI, KERNEL), logged=None, pcrs=None, credentials=None, inputs=SETTINGS):
            for pcr, digests in {4: [*FIRMWARE, *code], 11: [SECTIONS], **(pcrs or {})}.items():
                tool("pcrextend", *(f"{pcr}:sha256={one}" for one in digests))
            files = {"sys/kernel/security/tpm0/binary_bios_measurements": event_log([*FIRMWARE, *(logged or code)]),
                     **{f"run/credentials/@system/{name}": text for name, text in (credentials or {}).items()}}
            for name, content in files.items():
                (work / "root" / name).parent.mkdir(parents=True, exist_ok=True)
                (work / "root" / name).write_bytes(content)
            helper("credentials")
            helper("measure", json.dumps(inputs))
            listing = "".join(f"{digest((report / name).read_bytes())}  {name}\0" for name in ["measurements.csv", "report.html", "report.json"])
            claim = {"report": digest((report / "report.json").read_bytes()), "files": digest(listing), "signer": fingerprint, "nonce": "n-1"}
            put(json.loads(helper("quote", json.dumps(claim))))
            (work / "ak.pub").write_text(attestation_of(report)["attestation_key"])

        def put(attestation):
            (report / "attestation.json").write_text(json.dumps(attestation))
            assay_json("sign", report, "--key", work / "site.key")

        def verify(*flags, anchor=("--attestation-key", "ak.pub")):
            done = assay("verify", "r", "--measurements", "image.json", *anchor, *flags, cwd=work)
            return done.returncode, " ".join((done.stdout + done.stderr).split())

        yield SimpleNamespace(boot=boot, verify=verify, put=put, tool=tool, helper=helper, report=report)


def test_all_four_levels_hold_and_tpm2_checkquote_agrees(work, node):
    node.boot(credentials={"assay.settings": b"price = 1"})
    code, text = node.verify("--key", "site.pub", "--nonce", "n-1", "--json")
    assert code == 0 and [level["state"] for level in json.loads(text)["levels"]] == ["holds"] * 4
    assert node.verify()[0] == 0
    assert node.verify("--require", "signer")[0] == 3
    code, text = node.verify("--nonce", "n-2")
    assert code == 1 and "the nonce is 'n-1', not 'n-2'" in text
    code, text = node.verify(anchor=())
    assert code == 3 and "it is not pinned" in text

    assert documented_checkquote(work, TOP).returncode == 0
    (work / "r/report.json").write_text("{}")
    assert documented_checkquote(work, TOP).returncode != 0


@pytest.mark.parametrize("boot, words", [
    ({"pcrs": {11: [OTHER]}}, "is not the published one (PCR 11)"),
    ({"code": [OTHER]}, "started an image other than"),
    ({"code": [OTHER, UKI]}, "ran a program that is not published"),
    ({"code": [UKI, IPXE]}, "ran a program that is not published"),
    ({"code": [OTHER, UKI], "logged": [UKI]}, "log does not match PCR 4"),
    ({"code": [IPXE, UKI, KERNEL]}, "Secure Boot off"),
    ({"pcrs": {2: [OTHER]}}, "ran drivers or option ROMs (PCR 2)"),
    ({"pcrs": {12: [OTHER]}}, "the command line was changed"),
    ({"pcrs": {13: [OTHER]}}, "an extension that is not published"),
    ({"pcrs": {15: [OTHER]}}, "does not match PCR 15"),
    ({"inputs": []}, "the settings were not measured"),
])
def test_another_boot_fails_with_the_reason(node, boot, words):
    node.boot(**boot)
    code, text = node.verify()
    assert code == 1 and words in text


def test_what_runs_commands_counts_only_when_the_verifier_names_it(work, node):
    (work / "plan.toml").write_text("my plan")
    node.boot(code=[IPXE, UKI, UKI], pcrs={12: [digest("quiet a=b\0".encode("utf-16-le"))]},
              credentials={"systemd.extra-unit.x.service": b"unit"}, inputs=[{"name": "command:plan", "sha256": digest("my plan")}, *SETTINGS])
    code, text = node.verify("--command-line", "quiet")
    assert code == 1 and "command:plan can run" in text and "credential:systemd.extra-unit.x.service can run" in text
    assert "is not the one that you gave" in text
    assert node.verify("--command-line", "quiet a=b", "--allow", "plan.toml", "--allow", digest("unit"))[0] == 0


def test_a_quote_holds_for_its_own_report_and_signer_alone(work, node):
    node.boot()
    genuine = attestation_of(node.report)
    for change, words in [({"signature": flip_a_bit(genuine["signature"])}, "signature is not valid"),
                          ({"quote": flip_a_bit(genuine["quote"])}, "signature is not valid"),
                          ({"signature": ""}, "is cut short"),
                          ({"pcrs": {**genuine["pcrs"], "12": OTHER}}, "not those that the TPM quoted"),
                          ({"claim": {**genuine["claim"], "nonce": "n-2"}}, "than the one in its claim"),
                          ({"inputs": genuine["inputs"][1:]}, "does not match PCR 15")]:
        node.put({**genuine, **change})
        code, text = node.verify()
        assert code == 1 and words in text, change
    (node.report / "report.html").write_text("better")
    node.put(genuine)
    assert "a file was changed or added after the quote" in node.verify()[1]

    shutil.rmtree(node.report)
    run(work, "--only", "system.syscall", "--key", "site.key", "--nonce", "n-1", seconds=0.1)
    (work / "report-0").rename(node.report)
    code, text = node.verify()
    assert code == 1 and "has no TPM quote" in text
    node.put(genuine)
    code, text = node.verify()
    assert code == 1 and "the quote was made for another report" in text


def certify(work, authority, key="ak.pub"):
    sh("openssl", "req", "-x509", "-newkey", "ed25519", "-noenc", "-subj", "/CN=CA", "-keyout", f"{authority}.key", "-out", f"{authority}.crt", cwd=work)
    sh("openssl", "x509", "-new", "-subj", "/CN=TPM", "-force_pubkey", key, "-CA", f"{authority}.crt", "-CAkey", f"{authority}.key",
       "-outform", "DER", "-out", f"by-{authority}.der", cwd=work)
    return work / f"by-{authority}.der"


def test_a_certificate_counts_if_it_is_of_that_key_and_by_that_ca(work, node):
    node.boot()
    certify(work, "ours"), certify(work, "theirs"), certify(work, "wrong-key", "site.pub")
    assert node.verify(anchor=("--ca", "ours.crt", "--certificate", "by-ours.der"))[0] == 0
    assert node.verify(anchor=("--ca", "ours.crt", "--certificate", "by-theirs.der"))[0] == 3
    assert node.verify(anchor=("--ca", "wrong-key.crt", "--certificate", "by-wrong-key.der"))[0] == 3
    assert node.verify(anchor=("--ca", "site.pub"))[0] == 2


@pytest.mark.parametrize("cloud", ["gcp", "azure"])
def test_a_providers_certified_key_is_used_where_the_tpm_holds_one(work, node, cloud):
    def store(index, data):
        (work / "data").write_bytes(data)
        node.tool("nvdefine", index, "-C", "o", "-s", len(data), "-a", "ownerwrite|ownerread|authread|no_da")
        node.tool("nvwrite", index, "-C", "o", "-i", "data")

    attributes = "fixedtpm|fixedparent|sensitivedataorigin|userwithauth|restricted|sign"
    kind = "ecc256:ecdsa-sha256:null" if cloud == "gcp" else "rsa2048:rsassa-sha256:null"
    node.tool("createprimary", "-C", "e", "-G", kind, "-a", attributes, "-c", "ak.ctx", "--template-data", "template", "-f", "pem", "-o", "own.pub")
    certificate = certify(work, "provider", "own.pub").read_bytes()
    if cloud == "gcp":
        store("0x01c10002", certificate), store("0x01c10003", (work / "template").read_bytes())
    else:
        store("0x01c101d0", certificate.ljust(1024, b"\0"))
        node.tool("evictcontrol", "-c", "ak.ctx", "0x81000003")
    node.tool("flushcontext", "-t")
    node.boot()
    code, text = node.verify(anchor=("--ca", "provider.crt"))
    assert code == 0 and "your CA certified" in text


def test_a_level_that_cannot_be_checked_is_bad_usage(work, node):
    for flags in (["--require", "fresh"], ["--require", "measured"], ["--require", "frsh"], ["--ca", "x"], ["--measurements", "r/report.json"]):
        assert assay("verify", "r", *flags, cwd=work).returncode == 2, flags
    assert assay("verify", "r", "--require", "intact", cwd=work).returncode == 0
    assert assay("verify", "r", "--require", "Intact,Fresh", "--nonce", "n-1", cwd=work).returncode == 0


@pytest.fixture
def collector(work):
    """Posts to the collector's routes, and gives the status and the body."""
    assay_json("keygen", "--out", work / "collector")
    with Collector(work, 1, "--key", work / "collector.key") as served:
        yield lambda path, body: served.ask("POST", path, json.dumps(body))


def test_the_collectors_challenge_ties_the_key_to_an_endorsement_key_that_the_verifier_trusts(work, node, collector):
    identity = json.loads(node.helper("identity"))
    node.tool("createek", "-c", "ek.ctx", "-G", "rsa", "-f", "pem", "-u", "ek.pub"), node.tool("flushcontext", "-t")
    assert identity["endorsement_key"] == (work / "ek.pub").read_text()
    secret = node.helper("activate", collector("/tpm/challenge", identity)[1]).strip()
    status, endorsement = collector("/tpm/answer", {"identity": identity, "secret": secret})
    assert status == 200
    (work / "root/run/assay").mkdir(parents=True)
    (work / "root/run/assay/endorsement.json").write_text(endorsement)
    node.boot()

    certify(work, "maker", "ek.pub")
    assert node.verify(anchor=("--collector", "collector.pub", "--endorsement-key", "ek.pub"))[0] == 0
    assert node.verify(anchor=("--collector", "collector.pub", "--ca", "maker.crt", "--certificate", "by-maker.der"))[0] == 0
    assert "neither pinned nor certified" in node.verify(anchor=("--collector", "collector.pub"))[1]
    assert node.verify(anchor=("--collector", "site.pub", "--endorsement-key", "ek.pub"))[0] == 3


def test_the_challenge_is_not_met_with_another_tpms_key_a_guess_or_a_key_that_signs_anything(work, node, collector):
    identity = json.loads(node.helper("identity"))
    with software_tpm(work / "other") as tcti:
        other = json.loads(sh(BUILD / "libexec/assay/assay-tpm", tcti, work, "identity").stdout)
    mixed = {**identity, "attestation_area": other["attestation_area"]}
    with pytest.raises(AssertionError, match="cannot answer the challenge"):
        node.helper("activate", collector("/tpm/challenge", mixed)[1])
    secret = node.helper("activate", collector("/tpm/challenge", identity)[1]).strip()
    for guess in (secret, ""):
        assert collector("/tpm/answer", {"identity": mixed, "secret": guess}) == (400, "that is not the challenge's secret")

    area = bytearray(base64.b64decode(identity["attestation_area"]))
    area[5] &= ~1  # No longer restricted.
    status, why = collector("/tpm/challenge", {**identity, "attestation_area": base64.b64encode(area).decode()})
    assert status == 400 and "not an attestation key" in why
    assert collector("/tpm/challenge", [])[0] == collector("/tpm/challenge", {})[0] == 400
