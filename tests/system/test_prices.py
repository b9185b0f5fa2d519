"""Price sheets: matching, extras, currencies, and files as people save them."""

import pytest
from buying import flops_report, refusal, write_demand
from helpers import SHARED, assay_json, needs_shared, run
from pytest import approx

CLEAN = """provider,instance_type,region,mode,price,per,period,currency,source,date
acme,m1,north,on-demand,12.5,node,hour,EUR,list,2026-04-23
acme,m1,north,committed,5840.00,node,month,EUR,quote,2026-04-23
"""
TOML = """provider = "acme"
currency = "EUR"
date = 2026-04-23
source = "list"
[[price]]
instance-type = "m1"
region = "north"
hourly = 12.5
"""


def priced(work, content, *flags, name="prices.csv", call=assay_json):
    (work / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    if not (work / "acme").exists():
        flops_report(work / "acme", 1e12, price=99, inventory={"cpu": {"packages": 2, "cores": 64}, "gpus": [{}] * 8})
    result = call("compare", work / "acme", "--prices", work / name, *flags)
    return result if call is refusal else result["offers"][0]["price"]


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.encode("utf-16"),
        CLEAN.replace(",", ";").replace("12.5", "12,50 €").replace("5840.00", "5.840,00 €").encode("cp1252"),
        CLEAN.replace("12.5", "€12.50").replace(",EUR", "").replace(",currency", ""),
        CLEAN.upper().replace("LIST", "list").replace("INSTANCE_TYPE", "Instance Type"),
        "Prices for April\n\n" + CLEAN.replace("\n", "\n,,,\n\n"),
        CLEAN.replace("2026-04-23", "23.04.2026"),
        CLEAN.replace("2026-04-23", "4/23/26"),
        CLEAN.replace("2026-04-23", '"April 23, 2026"'),
        "Provider\tInstance\tPrice per hour (EUR)\tSource\tDate\nAcme\tM1\t12,5\tlist\t23 Apr 2026\n",
        TOML,
        TOML.replace("\n", "\r\n").encode("utf-16"),
    ],
    ids=range(13),
)
def test_a_sheet_as_people_save_it_gives_the_same_price(work, content):
    assert priced(work, content) == {"per_hour": 12.5, "currency": "EUR", "mode": "on-demand", "source": "list", "date": "2026-04-23"}


@pytest.mark.parametrize(
    "content, words",
    [
        (CLEAN + "acme,m1,south,on-demand,14,node,hour,EUR,list,\n", ["2 rows match", "north", "south", "prices.csv:4"]),
        ("instance;hourly\nm1;1.250\n", ["prices.csv:2", "'1.250' is ambiguous"]),
        ('instance,monthly\nm1,"1,250"\n', ["'1,250' is ambiguous"]),
        (CLEAN.replace("2026-04-23", "03/04/2026"), ["'03/04/2026' is ambiguous"]),
        (CLEAN.replace("12.5", "£12.5"), ["two currencies"]),
        (CLEAN.replace("12.5", "12.5/month"), ["two periods"]),
        ("instance,hourly\nm1,¥900\n", ["JPY, CNY"]),
        ("instance,hourly\nm1,1\nm2,€1\nm3,£1\n", ["names no currency"]),
        (CLEAN.replace("currency", "curency"), ["Did you mean 'currency'?"]),
        (CLEAN.replace("on-demand", "sometimes"), ["'sometimes' is not understood"]),
        (CLEAN + "acme,,,,10,core,year,USD,list,\n".replace(",,,,", ",,,licence,"), ["never mixed without a rate"]),
        ("instance,hourly\nm1,0\n", ["is zero"]),
        ("instance,hourly,reserved\nm1,2,1 year\n", ["is a duration"]),
    ],
)
def test_what_is_ambiguous_is_named(work, content, words):
    message = priced(work, content, call=refusal)
    assert all(word in message for word in words), message


def test_modes_units_and_columns_of_other_names(work):
    assert priced(work, CLEAN, "--price-mode", "committed")["per_hour"] == 8
    assert priced(work, "instance,price,unit\nm1,2.50,GPU-hour\n")["per_hour"] == 20
    assert priced(work, "instance;monthly\nm1;1.460\nm2;99,5\n")["per_hour"] == 2
    assert priced(work, "Typ;Preis\nm1;3\n", "--column", "instance=Typ", "--column", "hourly=Preis")["per_hour"] == 3
    assert priced(work, "instance,hourly,commitment,months\nm1,2,3 years,36\n")["mode"] == "committed-3y"
    assert priced(work, "instance,hourly\nother,3\n") is None
    assert priced(work, CLEAN, "--currency", "usd", "--exchange", "EUR=1.1")["per_hour"] == approx(13.75)


def test_extras_are_added_to_the_hour(work):
    sheet = """item,name,provider,instance,price,unit,quantity
compute,,acme,m1,10,node-hour,
storage,,acme,,0.073,GB-month,2000
egress,,acme,,73,TB,
egress,,other,,1000,TB,
licence,solver,,,87.60,core-year,
licence,hypervisor,,,36.50,socket-month,
staff,,,,730,node-month,
"""
    assert priced(work, sheet)["per_hour"] == approx(10 + 0.2 + 0.64 + 0.1 + 1)
    assert priced(work, sheet, "--egress-gb", "5000")["per_hour"] == approx(11.94 + 0.5)


@pytest.mark.measures
def test_a_run_is_priced_from_a_sheet_or_refused_before_it_measures(work):
    (work / "prices.csv").write_text(CLEAN)
    flags = ["--only", "cpu.flops", "--prices", work / "prices.csv", "--label", "provider=acme"]
    cost = run(work, *flags, "--label", "instance-type=m1", "--price-mode", "committed")["cost"][0]
    assert cost["price"] == {"per_hour": 8, "currency": "EUR", "mode": "committed", "source": "quote", "date": "2026-04-23"}
    assert "has no price" in refusal("run", *flags, "--label", "instance-type=m2", "--out", work / "none")
    assert "Keep one" in refusal("run", *flags, "--price", "1", "--out", work / "none")
    assert not (work / "none").exists()


@needs_shared
def test_a_real_sheet(work):
    sheet = ["--prices", SHARED / "prices/gcp-gpu-2026-05.csv", "--label", "instance-type=a2-highgpu-2g"]
    commit = ["cost", "commit", "--demand", write_demand(work / "demand.csv"), *sheet, "--label", "gpus=2"]
    result = assay_json(*commit, "--label", "region=us-central1")
    assert result["on_demand_rate"] == approx(7.34677 / 2)
    assert {m["name"]: m["rate"] for m in result["modes"]} == approx({"committed-1y": 3378.7422784 / 1460, "committed-3y": 1877.13415596 / 1460})
    assert all(region in refusal(*commit) for region in ("us-central1", "europe-west4", "asia-southeast1"))
    job = assay_json("cost", "job", "--hours", "10", *sheet, "--label", "region=europe-west4", "--price-mode", "spot")
    assert job["offers"][0]["cost"] == approx(31.2347)


@pytest.mark.parametrize("cloud, zone", [("aws", "east-1a"), ("gcp", "east-1-b"), ("azure", "east-1-2")])
def test_a_cloud_instance_needs_no_labels(work, cloud, zone):
    platform = {"kind": "vm", "provider": cloud, "instance_type": "m1", "instance": {"source": cloud, "zone": zone}}
    flops_report(work / "acme", 1e12, run={"labels": {}}, node={"platform": platform})
    assert priced(work, f"provider,instance,region,hourly\n{cloud},m1,west-1,5\n{cloud},m1,east-1,3\n")["per_hour"] == 3


@pytest.mark.parametrize("row, per_hour", [("price per hour,quantity\nacme,32,4", 32), ("price,period\nacme,23360,1 month", 32)])
def test_a_count_of_nodes_and_a_period_of_one_month_do_not_multiply_the_price(work, row, per_hour):
    assert priced(work, f"provider,{row}\n")["per_hour"] == approx(per_hour)


def test_a_table_inside_a_price_is_not_passed_over(work):
    assert "'storage' is a table" in priced(work, TOML + "storage = {price = 0.1}\n", name="prices.toml", call=refusal)


def test_a_purchase_price_with_a_dot_for_thousands_is_not_taken_for_a_fraction():
    assert "250.000" in refusal("cost", "breakeven", "--purchase", "250.000", "--gpus", "8", "--life", "4", "--on-demand", "4")


def test_bare_metal_with_a_term_is_still_the_layer_above_the_floor(work):
    flags = ["cost", "own", "--scenario", write_demand(work / "d.csv"), "--on-demand", "4", "--rate", "owned=1.9", "--rate"]
    assert assay_json(*flags, "bare-metal-1y=2.2") == assay_json(*flags, "bare-metal-1y=2.2", "--above", "bare-metal-1y")
