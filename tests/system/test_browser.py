"""Each kind of HTML report, in Chromium."""

import base64
import json

import pytest
from fleets import Signer
from helpers import assay, run, sh
from pages import browser, open_at, write_pages

pytestmark = pytest.mark.measures
CHARTS = {
    "node": {"expected", "tuning", "sweep", "heat-map", "topology", "series"},
    "measured": {"sweep", "topology"},
    "fleet": {"nodes", "distribution", "pairs"},
    "group": {"soak", "scale"},
    "cabling": {"cabling"},
    "imported": {"sweep"},
    "comparison": {"cost", "cost-performance", "figure", "overhead"},
    "job": {"job-cost"},
    "breakeven": {"break-even", "lifetime"},
    "commit": {"demand-duration", "mode-cost"},
    "own": {"floor-cost", "regret"},
}
INSPECT = """
const charts = [...document.querySelectorAll('figure[data-chart]')].map(figure => {
    const svg = figure.querySelector('svg') ?? figure.querySelector('div');
    const frame = svg.getBoundingClientRect();
    const spills = text => {
        const box = text.getBoundingClientRect();
        return box.left < frame.left - 2 || box.right > frame.right + 2 || box.top < frame.top - 2 || box.bottom > frame.bottom + 2;
    };
    return {
        kind: figure.dataset.chart,
        width: frame.width,
        shapes: svg.querySelectorAll('rect, .ink, span').length,
        axes: [...svg.querySelectorAll('.axis')].filter(axis => axis.textContent).length,
        cut: [...svg.querySelectorAll('text')].filter(spills).map(text => text.textContent),
    };
});
return {
    charts,
    first: document.querySelector('h1').nextElementSibling.className,
    overflow: document.documentElement.scrollWidth - innerWidth,
    active: document.querySelectorAll('script, img, a:not([href^="./"]), iframe').length,
};
"""


@pytest.fixture(scope="module")
def driver():
    with browser() as chromium:
        yield chromium


@pytest.fixture(scope="module")
def pages(tmp_path_factory):
    work = tmp_path_factory.mktemp("pages")
    run(work, "--only", "memory.latency-curve")
    return {**write_pages(work), "measured": work / "report-0/report.html"}


def other_requests(driver, page):
    """What was asked for since the last call, besides the page itself and the browser's own pages."""
    events = [json.loads(entry["message"])["message"] for entry in driver.get_log("performance")]
    urls = {event["params"]["request"]["url"] for event in events if event["method"] == "Network.requestWillBeSent"}
    assert page.as_uri() in urls
    return {url for url in urls - {page.as_uri()} if not url.startswith(("data:", "chrome"))}


@pytest.mark.parametrize("width", [1280, 360])
@pytest.mark.parametrize("kind", CHARTS)
def test_a_page_has_its_charts_and_asks_for_nothing(driver, pages, kind, width):
    open_at(driver, pages[kind], width)
    found = driver.execute_script(INSPECT)
    assert (driver.get_log("browser"), other_requests(driver, pages[kind])) == ([], set())
    assert CHARTS[kind] <= {chart["kind"] for chart in found["charts"]}
    for chart in found["charts"]:
        assert chart["width"] > 300 and chart["shapes"] > 0 and not chart["cut"], chart
        assert chart["axes"] > 0 or chart["kind"] in ("topology", "nodes", "cabling"), chart
    assert found["first"].startswith("verdict") and found["overflow"] <= 0 and found["active"] == 0


def test_a_groups_page_leads_to_its_hosts_and_does_not_pass_for_one_node(pages):
    page = pages["group"].read_text()
    assert 'href="./nodes/gpu07/report.html"' in page and ">40 h<" in page and "on average, one every 24 h" in page
    assert "All hosts together" in page and "in node group" not in page and "IOMMU" not in page


@pytest.mark.parametrize("paper", [(8.27, 11.69), (8.5, 11)])
@pytest.mark.parametrize("words, nodes, waivers", [(1, 1, 0), (1, 1, 30), (3, 1, 1), (4, 400, 30), (9, 1, 30), (40, 400, 30)])
def test_a_certificates_sheet_prints_on_one_page_however_much_it_has_to_say(driver, tmp_path, paper, words, nodes, waivers):
    text = " ".join(["Measured"] * words)
    waiver = {"node": "gpu001", "rule": "outlier", "part": text, "until": "2027-01-01"}
    Signer().write(tmp_path / "r", {
        "schema": "assay.fleet/1", "verdict": {"result": "accept", "scope": text * 9}, "soak": {"seconds": 172800},
        "nodes": [{"name": f"gpu{n:03}", "result": "reject" if n % 2 else "accept"} for n in range(nodes)],
        "contract": {"name": text, "sha256": "ab" * 32, "terms": [{"what": text, "ordered": text, "measured": "700 W"}] * 80},
        "waivers": [{"terms": {**waiver, "reason": f"{n} {text}"}, "state": "applied", "signer": "SHA256:" + "W" * 43} for n in range(waivers)]})
    (tmp_path / "page.html").write_text(assay("show", tmp_path / "r", "--html").stdout)
    open_at(driver, tmp_path / "page.html", 1280)
    pdf = driver.execute_cdp_cmd("Page.printToPDF", {"paperWidth": paper[0], "paperHeight": paper[1], "pageRanges": "1-2"})
    (tmp_path / "page.pdf").write_bytes(base64.b64decode(pdf["data"]))
    first, second = sh("pdftotext", tmp_path / "page.pdf", "-").stdout.split("\f")[:2]
    assert "For the provider" in first and "listed behind this sheet" in first and second.startswith("Nodes")
    assert other_requests(driver, tmp_path / "page.html") == set()


def test_the_browser_would_notice_a_request_and_an_error(driver, tmp_path):
    page = tmp_path / "bad.html"
    page.write_text('<img src="missing.png"><svg><path d="Mnan"/></svg>')
    open_at(driver, page, 1280)
    assert other_requests(driver, page) == {(tmp_path / "missing.png").as_uri()}
    assert len(driver.get_log("browser")) == 2
