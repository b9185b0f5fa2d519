"""assay bmc inventory, against real BMCs' captures and against a mock that misbehaves."""

import csv
import json

import pytest
from bmcs import LOGIN, PASSWORD, SYSTEM, USER, V1, Redfish, assert_no_login, captured_tree, link, made_up_tree
from helpers import SHARED, assay, needs_shared, sh

FIRMWARE = V1 + "/UpdateService/FirmwareInventory"


def inventory(bmc, *options, status=0, env=LOGIN):
    done = assay("bmc", "inventory", bmc.url, "--json", *options, env=env)
    assert done.returncode == status, done.stderr
    assert bmc.writes == []
    assert_no_login(done.stdout, done.stderr)
    return json.loads(done.stdout) if done.stdout else done.stderr


@needs_shared
@pytest.mark.measures
@pytest.mark.parametrize("name, watts, sensor", [
    ("dell", 252, "System Board Inlet Temp"), ("gb200", 1073.190183, "Chassis 0 LeakDetector 1 ColdPlate"), ("hpe", 531, "04-P1 DIMM 1-8"),
    ("nvidia-dgx-h100", 1950, "PWR_SYSTEM"), ("supermicro", 2161, "CPU1 Temp")])
def test_a_capture_gives_its_facts(name, watts, sensor):
    with open(SHARED / "FACTS.tsv") as table:
        facts = {row["fact"]: row for row in csv.DictReader(table, delimiter="\t", quoting=csv.QUOTE_NONE) if row["file"] == f"bmc/{name}.tar.gz"}
    with Redfish(captured_tree(name), power=None) as bmc:
        found = inventory(bmc)
        text = assay("bmc", "inventory", bmc.url, env=LOGIN).stdout
    system = found["system"]
    own = [one["path"].removeprefix(V1) for one in found["critical"] if one["part"] is None]
    assert {
        "systems": ",".join(found["systems"]), "host_system": system["path"], "host_health": system["health"],
        **{key: system[key] or "absent" for key in ("manufacturer", "model", "power_state", "bios_version")},
        "firmware_entries": str(len(found["firmware"])), "boot_targets": ",".join(system["boot_targets"]) or "not stated",
        "reset_types": ",".join(system["reset_types"]), "health_critical_resources": str(len(own)),
        "health_critical_nested_only": str(len(found["critical"]) - len(own)),
    } == {fact: row["value"] for fact, row in facts.items()}
    assert sorted(own) == sorted(facts["health_critical_resources"]["method"].partition("): ")[2].split())
    assert found["watts"] == watts and sensor in [one["name"] for one in found["sensors"]]
    assert len(found["bios_settings"]) > 200 and found["log"]
    assert system["path"] in text and max(map(len, text.splitlines())) <= 100


def test_the_host_is_found_beside_its_baseboard_and_no_secret_is_passed_on():
    with Redfish(made_up_tree("52:54:00:00:00:0a")) as bmc:
        found = inventory(bmc)
    assert (found["system"]["path"], found["system"]["macs"], found["watts"], found["problems"]) == (SYSTEM, ["52:54:00:00:00:0a"], 4000, [])
    assert found["bios_settings"]["Profile"] == "Performance" and found["bios_settings"]["SetupPassword"] == "(hidden)"
    assert [entry["message"] for entry in found["log"]] == ["(hidden) logged in with (hidden)", "CPU 2 has a thermal trip"]
    assert {"name": "CPU 2", "value": 104, "unit": "Cel", "health": "Critical"} in found["sensors"]


def test_pages_are_followed_but_not_in_circles_nor_to_another_address():
    tree = made_up_tree()
    first, *rest = tree[FIRMWARE]["Members"]
    with Redfish(tree) as bmc, Redfish(made_up_tree()) as other:
        tree[FIRMWARE].update({"Members": [first], "Members@odata.nextLink": FIRMWARE + "?$skip=1"})
        tree[FIRMWARE + "?$skip=1"] = {"Members": [*rest, link(other.url + FIRMWARE + "/BMC")], "Members@odata.nextLink": FIRMWARE + "?$skip=1"}
        tree[SYSTEM + "/Bios"] = lambda: (302, {}, {"Location": other.url + SYSTEM + "/Bios"})
        found = inventory(bmc, env={**LOGIN, "http_proxy": other.url})
    assert len(found["firmware"]) == 3 and found["bios_settings"] == {} and other.requests == []
    assert "pages do not end" in found["problems"][0] and sum("another address" in problem for problem in found["problems"]) == 2


def test_what_breaks_the_schema_costs_only_itself():
    tree = made_up_tree()
    tree[SYSTEM].update(Model=["a list"], BiosVersion=2, Status="fine", EthernetInterfaces=7)
    tree[SYSTEM + "/Bios"] = b"<html>Session expired</html>"
    tree[SYSTEM + "/LogServices"]["Members"] = {"not": "a list"}
    tree[V1 + "/Systems/HGX_Baseboard_0"]["LogServices"] = link(V1 + "/Empty")
    tree[V1 + "/Empty"] = {"Members@odata.count": 0}  # Which is no problem.
    tree[V1 + "/Managers/1"] = b"[" * 100000
    tree[V1 + "/Chassis/1/Thermal"] = b'{"Temperatures": [null, {"Name": "Old", "Name": "Inlet \xb0C", "ReadingCelsius": "21"}], "Fans": 3}'
    with Redfish(tree) as bmc:
        found = inventory(bmc)
    assert (found["system"]["model"], found["system"]["bios_version"], len(found["firmware"])) == (None, "2", 3)
    assert [sensor["value"] for sensor in found["sensors"]] == [21, 4000] and len(found["problems"]) == 3


def test_a_bmc_with_two_nodes_needs_the_path_of_one():
    tree = made_up_tree()
    tree[V1 + "/Systems/HGX_Baseboard_0"]["Boot"] = {}
    with Redfish(tree) as bmc:
        assert "manages 2 nodes" in inventory(bmc, status=2)
        bmc.url += SYSTEM
        found = inventory(bmc)
    assert found["system"]["model"] == "Made-up server" and found["watts"] is None  # The chassis may hold both.


@pytest.mark.measures
def test_a_hang_ends_the_reading_and_keeps_what_was_read():
    tree = made_up_tree()
    with Redfish(tree) as bmc:
        for path in ("/Systems/1/LogServices", "/Managers", "/Chassis"):
            tree[V1 + path] = bmc.ended.wait
        found = inventory(bmc, "--bmc-timeout", "2s", status=3)
    assert len(found["firmware"]) == 3 and "does not answer" in found["problems"][-1]


def test_a_refused_password_is_sent_once():
    with Redfish(made_up_tree(), password="another") as bmc:
        assert "refused the login" in inventory(bmc, status=2)
    assert len(bmc.logins) == 1


def test_a_file_overrides_the_environment_and_is_never_quoted(work):
    file = work / "bmcs.toml"
    with Redfish(made_up_tree()) as bmc:
        file.write_text(f"user = '{USER}'\npassword = 'common'\n[127.0.0.1]\npassword = '{PASSWORD}'\n")
        inventory(bmc, "--bmc-credentials", file, env={"ASSAY_BMC_USER": "other", "ASSAY_BMC_PASSWORD": "other"})
        for text in ("\npassword = ''", f"\npassword = {USER}", f"\n{USER} = 'x'", f"\n{USER}:{PASSWORD}", f"\n'{USER}' = 2026-01-01"):
            file.write_text(text)
            assert f"{file}:2: " in inventory(bmc, "--bmc-credentials", file, status=2)


def test_an_address_with_a_login_is_refused_and_not_repeated():
    with Redfish(made_up_tree()) as bmc:
        bmc.url = bmc.url.replace("//", f"//{USER}:{PASSWORD}@")
        assert "must not hold a login" in inventory(bmc, status=2)
    assert bmc.requests == []


def test_a_certificate_is_pinned_at_first_use_or_checked_against_a_ca(work):
    for name in ("first", "second"):
        sh("openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-subj", f"/CN={name}",
           "-addext", "subjectAltName=IP:127.0.0.1", "-keyout", work / f"{name}.key", "-out", work / f"{name}.crt")
        (work / f"{name}.pem").write_text((work / f"{name}.key").read_text() + (work / f"{name}.crt").read_text())
    env = {**LOGIN, "XDG_STATE_HOME": str(work)}
    with Redfish(made_up_tree(), certificate=work / "first.pem") as bmc:
        assert inventory(bmc, env=env) == inventory(bmc, env=env)
        (pin,) = work.glob("assay/bmc-pins/*")
        bmc.context.load_cert_chain(work / "second.pem")
        bmc.logins.clear()
        assert f"remove {pin}" in inventory(bmc, env=env, status=2)
        assert "does not vouch" in inventory(bmc, "--bmc-ca", work / "first.crt", env=env, status=2)
        assert bmc.logins == []
        assert inventory(bmc, "--bmc-ca", work / "second.crt", env=env)["watts"] == 4000
