"""Sheets that could give a wrong price: each is understood, or refused. The clouds' own exports, and workbooks."""

import zipfile

import openpyxl
import pytest
from buying import refusal
from helpers import assay_json, run
from pytest import approx

AWS = """"FormatVersion","v1.0"
"Disclaimer","This pricing list is for informational purposes only."
"Publication Date","2026-04-23T00:00:00Z"
"SKU","TermType","PriceDescription","EffectiveDate","Unit","PricePerUnit","Currency","LeaseContractLength","PurchaseOption","OfferingClass","Product Family","Instance Type","Tenancy","Operating System","CapacityStatus","Pre Installed S/W","Region Code"
"A","OnDemand","$32 per hour","2026-04-01","Hrs","32.0000000000","USD",,,,"Compute Instance","g8","Shared","Linux","Used","NA","north-1"
"B","OnDemand","$40 per hour","2026-04-01","Hrs","40.0000000000","USD",,,,"Compute Instance","g8","Shared","Windows","Used","NA","north-1"
"C","OnDemand","$35 per hour","2026-04-01","Hrs","35.0000000000","USD",,,,"Compute Instance","g8","Dedicated","Linux","Used","NA","north-1"
"D","OnDemand","$0 per hour","2026-04-01","Hrs","0.0000000000","USD",,,,"Compute Instance","g8","Shared","Linux","AllocatedCapacityReservation","NA","north-1"
"A","Reserved","Reserved instance applied","2026-04-01","Hrs","10.0000000000","USD","1yr","Partial Upfront","standard","Compute Instance","g8","Shared","Linux","Used","NA","north-1"
"A","Reserved","Upfront Fee","2026-04-01","Quantity","87600","USD","1yr","Partial Upfront","standard","Compute Instance","g8","Shared","Linux","Used","NA","north-1"
"A","Reserved","Reserved instance applied","2026-04-01","Hrs","22.0000000000","USD","1yr","No Upfront","standard","Compute Instance","g8","Shared","Linux","Used","NA","north-1"
"""
AZURE = """currencyCode,retailPrice,unitPrice,armRegionName,effectiveStartDate,meterName,productName,skuName,serviceName,unitOfMeasure,type,armSkuName,reservationTerm
EUR,30.125,30.125,north,2026-04-01T00:00:00Z,G8,Virtual Machines G Series,G8,Virtual Machines,1 Hour,Consumption,g8,
EUR,34,34,north,2026-04-01T00:00:00Z,G8,Virtual Machines G Series Windows,G8,Virtual Machines,1 Hour,Consumption,g8,
EUR,9,9,north,2026-04-01T00:00:00Z,G8 Spot,Virtual Machines G Series,G8 Spot,Virtual Machines,1 Hour,Consumption,g8,
EUR,6,6,north,2026-04-01T00:00:00Z,G8 Low Priority,Virtual Machines G Series,G8 Low Priority,Virtual Machines,1 Hour,Consumption,g8,
EUR,394200,394200,north,2026-04-01T00:00:00Z,G8,Virtual Machines G Series,G8,Virtual Machines,1 Hour,Reservation,g8,3 Years
"""
SKYPILOT = """InstanceType,vCPUs,MemoryGiB,AcceleratorName,AcceleratorCount,GpuInfo,Region,AvailabilityZone,Price,SpotPrice
g8,96,680,,,,north,north-a,4.125,1.0
,,,H100,8,H100,north,north-a,24.0,8.0
,,,H100,4,H100,north,north-a,12.0,4.0
,,,L4,8,L4,north,north-a,4.0,2.0
"""
VANTAGE = """Name,API Name,Instance Memory,vCPUs,GPUs,On Demand,Linux Reserved cost,Linux Spot Minimum cost,Windows On Demand cost
G Eight,g8,2048 GiB,192 vCPUs,8,$32.7726 hourly,unavailable,$9.1000 hourly,$41.6046 hourly
G Four,g4,1024 GiB,96 vCPUs,4,unavailable,unavailable,unavailable,unavailable
"""


def rates(file, *flags, labels=("instance-type=g8",), call=assay_json):
    result = call("cost", "job", "--hours", 1, "--prices", file, *(f"--label={label}" for label in labels), *flags)
    return result if call is refusal else (result["currency"], {offer["name"]: approx(offer["rate"]) for offer in result["offers"]})


def saved(work, text):
    (work / "prices.csv").write_text(text)
    return work / "prices.csv"


@pytest.mark.parametrize("text, currency, wanted", [
    ("instance,price per hour,Currency Code\ng8,4800,JPY\n", "JPY", {"on-demand": 4800}),
    ("instance,price,Billing Cycle\ng8,14600,Monthly\n", "USD", {"on-demand": 20}),
    ("instance,gpus,price,Price Unit\ng8,8,2.80,per GPU-hour\n", "USD", {"on-demand": 22.4}),
    ("instance,term,upfront,hourly\ng8,1\u00a0year,87600,12\n", "USD", {"committed-1y": 22}),
    ("instance,price\ng8,$12.50 hourly\ng4,unavailable\n", "USD", {"on-demand": 12.5}),
    ("instance,hourly,vCPUs,Notes\ng8,3,96,ask for Anna\n", "USD", {"on-demand": 3}),
    ("instance,os,hourly\ng8,Windows,9\ng8,Linux,7\n", "USD", {"on-demand": 7}),
    ("instance,hourly,monthly\ng8,2,1095\n", "USD", {"on-demand": 2, "on-demand-monthly": 1.5}),
    (AWS, "USD", {"on-demand": 32, "committed-1y-partial-upfront": 20, "committed-1y": 22}),
    (AZURE, "EUR", {"on-demand": 30.125, "spot": 9, "committed-3y": 15}),
    (VANTAGE, "USD", {"on-demand": 32.7726}),
], ids=range(11))
def test_what_changes_the_price_is_understood(work, text, currency, wanted):
    assert rates(saved(work, text)) == (currency, wanted)


def test_gpus_that_are_priced_apart_are_added_or_asked_for(work):
    sheet = saved(work, SKYPILOT)
    assert rates(sheet, labels=("instance-type=g8", "gpus=8", "accelerator=H100")) == ("USD", {"on-demand": 28.125, "spot": 9})
    assert "prices GPUs separately" in rates(sheet, call=refusal)


@pytest.mark.parametrize("text, words", [
    ("instance,hourly,Rabatt\ng8,12,15%\n", ["prices.csv:2", "'Rabatt' is not understood", "ignore=Rabatt"]),
    ("instance,hourly,notes\ng8,12,price is per GPU\n", ["could change the price"]),
    ("Modell,hourly,provider\nsmall,1,acme\n", ["acme"]),
    ("instance,price\ng8,12\n", ["names no period"]),
    ("instance,monthly\ng8,12.500\n", ["'12.500' is ambiguous"]),
    ("instance,upfront,hourly\ng8,87600,12\n", ["needs a term"]),
    ("instance,mode,hourly\ng8,1y partial upfront,12\n", ["gives no upfront payment"]),
    ("instance,term,upfront,hourly\ng8,1y,87600,n/a\n", ["no recurring price"]),
    (AZURE.replace(",", ";").replace(".", ","), ["'30,125' is ambiguous"]),
    ("All prices in yen\ninstance,hourly\ng8,4800\n", ["line 1 says", "currency"]),
    ("instance,hourly\ng8,3\nPrices are per GPU\n", ["per"]),
    ("instance,mode,hourly\ng8,on-demand,30\ng8,1y,175200\n", ["ten times"]),
    ("instance,hourly\ng4,3\n", ["has no", "g4"]),
], ids=range(13))
def test_what_could_change_the_price_is_refused(work, text, words):
    message = rates(saved(work, text), call=refusal)
    assert all(word in message for word in words), message


def test_a_column_can_be_declared_harmless_and_a_doubt_about_another_row_is_none(work):
    assert rates(saved(work, "instance,hourly,Rabatt\ng8,12,15%\n"), "--price-column", "ignore=Rabatt")[1] == {"on-demand": 12}
    assert rates(saved(work, "instance,hourly,Rabatt\ng8,12,\ng4,6,15%\n"))[1] == {"on-demand": 12}


def test_an_empty_cell_below_a_filled_one_may_have_been_merged(work):
    sheet = "region,instance,hourly\nnorth,g4,6\n{},g8,12\n"
    labels = ("instance-type=g8", "region=south")
    assert "cells were merged" in rates(saved(work, sheet.format("")), labels=labels, call=refusal)
    assert rates(saved(work, sheet.format("any")), labels=labels)[1] == {"on-demand": 12}


def workbook(work, rows, edit=lambda sheet: None):
    book = openpyxl.Workbook()
    book.active.title = "Offers"
    for row in rows:
        book.active.append(row)
    edit(book.active)
    book.save(work / "prices.xlsx")
    return work / "prices.xlsx"


def test_a_workbook_gives_its_numbers_its_formats_currency_and_its_merged_cells(work):
    def edit(sheet):
        sheet.merge_cells("A2:A3")
        sheet["C2"].number_format = sheet["C3"].number_format = "#,##0.00\\ [$€-407]"

    book = workbook(work, [["Region", "Instance", "Price per hour"], ["north", "g4", 6], [None, "g8", 1.234]], edit)
    assert rates(book, labels=("instance-type=g8", "region=north")) == ("EUR", {"on-demand": 1.234})
    assert "has no" in rates(book, labels=("instance-type=g8", "region=south"), call=refusal)


def test_a_workbook_that_leaves_a_doubt_is_refused(work):
    book = workbook(work, [["instance", "hourly"], ["g8", 3]], lambda sheet: sheet.parent.create_sheet("Old").append(["a", "b"]))
    assert "'Offers', 'Old'" in rates(book, call=refusal) and rates(f"{book}#offers")[1] == {"on-demand": 3}
    assert "B2 has no stored result" in rates(workbook(work, [["instance", "hourly"], ["g8", "=1+2"]]), call=refusal)
    book.write_bytes(book.read_bytes()[:500])
    assert "prices.xlsx" in rates(book, call=refusal)
    with zipfile.ZipFile(book, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/workbook.xml", bytes(65 << 20))
    assert "64 MiB" in rates(book, call=refusal)


@pytest.mark.measures
def test_a_run_takes_the_flags_for_sheets(work):
    sheet = saved(work, "Typ;Preis;Datum\ng8;1.460;03/04/2026\n")
    flags = ["--column", "instance=Typ", "--column", "monthly=Preis", "--column", "date=Datum", "--decimal", "comma", "--dates", "dmy"]
    price = run(work, "--only", "system.syscall", "--prices", sheet, "--label", "instance-type=g8", *flags)["cost"][0]["price"]
    assert (price["per_hour"], price["date"]) == (2, "2026-04-03")
