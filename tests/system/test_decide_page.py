"""The page and the workbook of assay decide, in Chromium and LibreOffice."""

import base64
import json
import re
import urllib.parse
from pathlib import Path

import openpyxl
import pytest
from buying import HOSTILE
from deciding import job_results, offer_report, random_market, write_market, write_worked_example
from helpers import assay, assay_json, sh
from pages import browser, open_at
from pytest import approx


def written(file, arguments):
    done = assay("decide", *arguments, "--out", file)
    assert done.returncode == 0, done.stderr
    return file


def totals_in(file):
    header, *rows = openpyxl.load_workbook(file, data_only=True)["Totals"].values
    return [value for row in rows for value in row[2:len(header) - 1]]


def totals_of(decision):
    purchases = [decision["recommended"], decision["runner_up"], *(offer["alone"] for offer in decision["offers"])]
    return [value for p in purchases if p for value in (*p["years"], p["total"], p["per_year"], p["contract_value"], p["upfront"])]


def markets(work, seeds):
    """Each has a recommendation. Yields its workbook and its JSON."""
    for seed in seeds:
        arguments = write_market(work / str(seed), random_market(seed, offers=4))
        done = assay("decide", *arguments, "--json")
        if done.returncode == 0:
            yield written(work / f"{seed}.xlsx", arguments), json.loads(done.stdout)


def test_the_workbook_stores_the_totals_of_the_json_and_they_are_formulas(tmp_path):
    books = list(markets(tmp_path, range(3)))
    assert books
    for file, decision in books:
        assert totals_in(file) == approx(totals_of(decision), rel=1e-9)
        assert {cell.data_type for row in openpyxl.load_workbook(file)["Totals"].iter_rows(min_row=2) for cell in row[2:-1]} == {"f"}


def hostile_example(work):
    arguments = write_worked_example(work)
    offer_report(work / "reports" / 'javascript:alert(1)#"<b>', f"{HOSTILE.replace(' ', '')} g8", job_results("cfd", "steps", 1, 9), gpus=1, model="=1+1")
    with (work / "prices.csv").open("a") as sheet:
        sheet.write("any,g8,on-demand,1.00,node-hour,2026-04-23\n")
    return arguments


def test_the_workbooks_labels_stay_text_and_it_never_replaces_a_file(tmp_path):
    arguments = hostile_example(tmp_path)
    book = openpyxl.load_workbook(written(tmp_path / "d.xlsx", arguments))
    named = [cell for sheet in book for row in sheet for cell in row if "cmd|" in str(cell.value) or cell.value == "1 x =1+1"]
    assert len(named) > 5 and {cell.data_type for cell in named} == {"s"}
    before = (tmp_path / "d.xlsx").read_bytes()
    assert assay("decide", *arguments, "--out", tmp_path / "d.xlsx").returncode == 2 and (tmp_path / "d.xlsx").read_bytes() == before
    assert "--out FILE.xlsx" in assay("decide", *arguments, "--format", "xlsx").stderr


@pytest.mark.full("spreadsheet")
def test_libreoffice_gives_the_totals_of_the_json_also_after_the_inputs_change(tmp_path):
    expected = {}
    (tmp_path / "bare").mkdir()
    for file, decision in markets(tmp_path, range(20)):
        # openpyxl drops the stored results, so LibreOffice has to work out every formula.
        openpyxl.load_workbook(file).save(tmp_path / "bare" / file.name)
        assert set(totals_in(tmp_path / "bare" / file.name)) == {None}
        expected[file.name] = totals_of(decision)
    arguments = write_worked_example(tmp_path)
    book = openpyxl.load_workbook(written(tmp_path / "example.xlsx", arguments))
    book.save(tmp_path / "bare/example.xlsx")
    expected["example.xlsx"] = totals_of(assay_json("decide", *arguments))
    # These changes leave the best numbers of committed nodes as they are.
    next(row for row in book["Prices"] if (row[0].value, row[1].value) == ("cedar c96", "on-demand"))[2].value = 3.3
    book["Needs"]["C2"] = 60.5e6
    book.save(tmp_path / "bare/changed.xlsx")
    for file, old, new in [("prices.csv", "3.20", "3.30"), ("needs.toml", "60 million", "60.5 million")]:
        (tmp_path / file).write_text((tmp_path / file).read_text().replace(old, new))
    expected["changed.xlsx"] = totals_of(assay_json("decide", *arguments))
    assert len(expected) > 15 and expected["changed.xlsx"] != approx(expected["example.xlsx"])
    sh("soffice", f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}", "--headless", "--convert-to", "xlsx", "--outdir", tmp_path / "calculated",
       *(tmp_path / "bare").iterdir())
    for name, totals in expected.items():
        assert totals_in(tmp_path / "calculated" / name) == approx(totals, rel=1e-9), name


@pytest.fixture(scope="module")
def driver():
    with browser() as chromium:
        yield chromium


@pytest.mark.measures
@pytest.mark.parametrize("width", [1280, 360])
def test_the_page_leads_with_three_sentences_and_a_chart_and_its_links_lead_to_reports(driver, tmp_path, width):
    (tmp_path / "out").mkdir()
    open_at(driver, written(tmp_path / "out/d.html", hostile_example(tmp_path)), width)
    found = driver.execute_script("""return {
        sentences: document.querySelectorAll('h1 + .verdict b, h1 + .verdict li').length,
        charts: [...document.querySelectorAll('figure')].length, first: !!document.querySelector('.verdict + h2 + .charts'),
        active: document.querySelectorAll('script, img, iframe').length, spills: document.documentElement.scrollWidth > innerWidth,
        links: [...document.links].map(link => [link.href, link.textContent])}""")
    links = found.pop("links")
    assert (found, driver.get_log("browser")) == ({"sentences": 3, "charts": 1, "first": True, "active": 0, "spills": False}, [])
    assert all(address.startswith("file://") for address, _ in links)
    targets = {text: Path(urllib.parse.unquote(address[len("file://"):])) for address, text in links}
    assert all(file.is_file() and (file.parent / "report.dsse.json").exists() for file in targets.values())
    assert (targets["9,000 tokens/s"].parent.name, targets["0.500 steps/s"].parent.name) == ("acme", "cedar")


@pytest.mark.measures
@pytest.mark.parametrize("paper", [(8.27, 11.69), (8.5, 11)], ids=["A4", "letter"])
def test_the_page_prints_on_two_pages_even_with_many_offers_and_workloads(driver, tmp_path, paper):
    for name, arguments in {"example": write_worked_example(tmp_path), "large": write_market(tmp_path / "large", random_market(1, 12, 10, (1, 2, 4)))}.items():
        open_at(driver, written(tmp_path / f"{name}.html", arguments), 1280)
        pdf = base64.b64decode(driver.execute_cdp_cmd("Page.printToPDF", {"paperWidth": paper[0], "paperHeight": paper[1]})["data"])
        assert 1 <= len(re.findall(rb"/Type\s*/Page\b", pdf)) <= 2, name
