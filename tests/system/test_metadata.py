"""The metadata clients, against mocks on loopback."""

import base64
import gzip
import json

import pytest
from clouds import INSTANCES, MetadataService
from helpers import BUILD, assay, run, sh

CLOUDS = list(INSTANCES)
LIMITS = {"aws": 16384, "gcp": 262144, "azure": 65536, "openstack": 65536}


def ask(cloud, service, seconds=30):
    answer = json.loads(sh(BUILD / "libexec/assay/assay-metadata", cloud, service.url, seconds,
                           env={"http_proxy": "http://127.0.0.1:1"}).stdout)
    return answer["instance"], base64.b64decode(answer["user_data"]), answer["problems"]


@pytest.mark.parametrize("cloud", CLOUDS)
@pytest.mark.parametrize("user_data", [b'plan = "quick"\n', b"", None], ids=["some", "empty", "absent"])
def test_the_instance_and_its_user_data_are_read(cloud, user_data):
    with MetadataService(cloud, user_data) as service:
        assert ask(cloud, service) == (INSTANCES[cloud], user_data or b"", [])
    assert len(service.requests) == len(set(service.requests))


def test_an_expired_token_is_replaced():
    with MetadataService("aws", b"x", token_uses=2) as service:
        assert ask("aws", service) == (INSTANCES["aws"], b"x", [])
    assert service.requests.count("PUT /latest/api/token") == 3


@pytest.mark.parametrize("cloud, faults", [*((cloud, [503, 429, 500]) for cloud in CLOUDS), ("azure", [404, 410]),
                                           ("aws", [None, "hang"]), ("gcp", ["hang"]), ("azure", ["hang"])])
def test_passing_faults_are_waited_out(cloud, faults):
    with MetadataService(cloud, b"x", faults) as service:
        assert ask(cloud, service, seconds=8) == (INSTANCES[cloud], b"x", [])
    assert not service.faults


@pytest.mark.parametrize("cloud, fault, words", [("aws", 500, "status 500"), ("gcp", "hang", "Timeout"), ("azure", 404, "status 404")])
def test_lasting_faults_end_with_the_reason(cloud, fault, words):
    with MetadataService(cloud, b"x", [fault] * 50) as service:
        instance, user_data, (problem,) = ask(cloud, service, seconds=1)
    assert instance is None and user_data == b"" and words in problem
    assert 1 < len(service.requests) < 10


@pytest.mark.parametrize("cloud, status", [("aws", 403), ("aws", 404), ("gcp", 403), ("gcp", 404), ("azure", 400), ("gcp", 302)])
def test_a_refusal_is_not_tried_again(cloud, status):
    with MetadataService(cloud, b"x", [status]) as service:
        assert ask(cloud, service)[2]
    assert len(service.requests) == 1


@pytest.mark.parametrize("cloud", CLOUDS)
def test_user_data_may_be_as_large_as_the_provider_allows_and_no_larger(cloud):
    with MetadataService(cloud, b"#" * LIMITS[cloud]) as service:
        assert ask(cloud, service)[1:] == (service.user_data, [])
        service.user_data += b"#"
        instance, user_data, (problem,) = ask(cloud, service)
    assert instance == INSTANCES[cloud] and user_data == b"" and "larger than the provider allows" in problem


TOML = 'nonce = "n-1"\nprice = 2\n[labels]\nsite = "Oslo"\n'


@pytest.mark.parametrize("user_data", [
    TOML.encode(), TOML.replace("\n", "\r\n").encode("utf-8-sig"), TOML.encode("utf-16"), base64.encodebytes(TOML.encode()),
    ("#cloud-config\nusers: [default]\n" + "".join(f"#assay {line}\n" for line in TOML.splitlines())).encode(),
], ids=["plain", "windows", "utf-16", "base64", "cloud-config"])
@pytest.mark.measures
def test_a_run_asks_when_told_to_and_its_flags_win(work, user_data):
    with MetadataService("gcp", user_data) as service:
        report = run(work, "--only", "system.syscall", "--metadata", f"gcp={service.url}/", "--price", "3", seconds=0.1)
    platform = report["node"]["platform"]
    assert platform["instance"] == INSTANCES["gcp"] and platform["instance_type"] == "c3-standard-4"
    assert report["run"]["nonce"] == "n-1" and report["run"]["labels"] == {"site": "Oslo"}
    assert report["cost"][0]["price"]["per_hour"] == 3


@pytest.mark.parametrize("user_data, words", [
    (gzip.compress(TOML.encode(), mtime=0), "is compressed"), (b'\nnonec = "1"', "user-data:2: there is no setting 'nonec'"),
    (b"url = https://example.org/?sig=hunter2", "user-data:1:"), (b'key = "-----BEGIN hunter2"', "only the boot image accepts"),
    (b'[files]\n"../x" = "hunter2"', "a file needs a plain name"),
])
def test_bad_user_data_is_named_and_not_repeated(user_data, words):
    with MetadataService("aws", user_data) as service:
        done = assay("plan", "--metadata", f"aws={service.url}")
    assert done.returncode == 2 and words in done.stderr and "hunter2" not in done.stderr
