"""Made-up offers for `assay decide`, and a slow second opinion on what they cost."""

import functools
import itertools
import json
import math
import random

from fleets import Signer, node_report
from manual import block

SIGNER = Signer()
YEAR, MONTH = 8760, 730


def job_results(job, unit, hosts, rate, latency=(), params=(), **fields):
    named = {"probe": "job.command", "params": {"job": job, "unit": unit, "hosts": hosts, **dict(params)}, **fields}
    values = {"rate": rate, **dict(latency)}
    return [{"metric": metric, "unit": "op/s" if metric == "rate" else "s", "better": "higher" if metric == "rate" else "lower",
             "value": value, "samples": [value] * 6, "headline": True, **named} for metric, value in values.items()]


def offer_report(folder, offer, results, gpus=0, model="NVIDIA H100", kind="bare-metal", flops=1e12):
    """A signed report of "PROVIDER INSTANCE" that holds these results."""
    report = node_report(folder.name, flops, plan="jobs.toml", labels=dict(zip(("provider", "instance-type"), offer.split(" ", 1))))
    report["node"]["platform"]["kind"] = kind
    report["inventory"]["gpus"] = [{"address": f"0000:{i}1:00.0", "model": model} for i in range(gpus)]
    report["measurements"] += results
    SIGNER.write(folder, report)
    return folder


def write_worked_example(work):
    """The files of the guide, and reports with the rates in its table."""
    (work / "needs.toml").write_text(block("guides/decide.md", "[workload.cfd]", "toml"))
    (work / "prices.csv").write_text(block("guides/decide.md", "acme,g8", "csv"))
    for offer, gpus, cfd, chat in [("acme g8", 8, {1: 2.4}, (9000, 0.038)), ("bolt g4", 4, {1: 1.3, 2: 2.4}, (4200, 0.044)),
                                   ("cedar c96", 0, {1: 0.5, 2: 0.95, 4: 1.7}, None)]:
        results = [m for hosts, rate in cfd.items() for m in job_results("cfd", "steps", hosts, rate)]
        results += job_results("chat", "tokens", 1, chat[0], {"tpot": chat[1]}) if chat else []
        offer_report(work / "reports" / offer.split()[0], offer, results, gpus)
    return [work / "needs.toml", "--prices", work / "prices.csv", work / "reports"]


TERMS = {"on-demand": None, "spot": None, "committed-1y": 12, "committed-3y": 36, "committed-18mo": 18, "bare-metal": 1}


def random_market(seed, offers=2, workloads=3, sizes=(1, 2, 3, 4)):
    """Needs, rates and prices, as plain data. Amounts are in steps, and terms and horizons in months."""
    chance = random.Random(seed)

    def maybe(value, otherwise=None):
        return value if chance.random() < 0.5 else otherwise

    needs = []
    for i in range(workloads):
        service = chance.random() < 0.25
        needs.append({"name": f"w{i}", "amount": chance.randint(2, 70) * 10**6, "growth": chance.choice([0, 0, 30, -25]),
                      "utilization": chance.choice([100, 80, 55]), "service": service, "size": 36000,
                      "deadline": None if service else maybe(chance.choice([4, 7, 12])), "checkpoint": maybe(chance.choice([0.5, 2])),
                      "stored": maybe(chance.randint(1, 9000), 0), "egress": maybe(chance.randint(1, 50000), 0), "solver": chance.random() < 0.3})
    market = []
    for i in range(offers):
        price = chance.uniform(2, 6)
        modes = {mode: round(price * (1 if mode == "on-demand" else chance.uniform(0.3, 0.9)), 2)
                 for mode in chance.sample(sorted(TERMS), chance.randint(1, 4))}
        rates = {need["name"]: {hosts: speed * hosts * chance.uniform(0.7, 1.1) for hosts in chance.sample(sizes, chance.randint(1, 3))}
                 for need in needs for speed in [chance.uniform(0.8, 2)] if i == 0 or chance.random() < 0.9}
        market.append({"name": f"p{i}", "modes": modes, "rates": rates, "upfront": maybe(chance.randint(1, 9) * 1000, 0),
                       "minimum": maybe(chance.randint(2, 5), 1), "interrupt": chance.choice([12, 48, 200]), "staff": maybe(0.25, 0),
                       "storage": chance.choice([0.02, 0.1]), "egress": chance.choice([0.01, 0.09]), "solver": chance.choice([876, 8760])})
    return {"months": chance.choice([6, 12, 24, 30, 36]), "needs": needs, "offers": market}


def write_market(work, market):
    needs = [f'horizon = "{market["months"]}mo"']
    for need in market["needs"]:
        keys = {"per-year": f"{need['amount']} steps", "job-size": f"{need['size']} steps", "growth": f"{need['growth']}%",
                "utilization": f"{need['utilization']}%", "always-on": need["service"], "deadline": need["deadline"] and f"{need['deadline']}h",
                "checkpoint-every": need["checkpoint"] and f"{need['checkpoint']}h", "checkpoint-time": "3min", "restart-time": "6min",
                "stored": need["stored"] and f"{need['stored']} GB", "egress-per-year": need["egress"] and f"{need['egress']} GB",
                "licences": need["solver"] and ["solver"]}
        needs += [f"[workload.{need['name']}]", *(f"{key} = {json.dumps(value)}" for key, value in keys.items() if value)]
    prices = ["date = 2026-04-23"]
    for offer in market["offers"]:
        needs += [f"[offer.{offer['name']}]", f"min-nodes = {offer['minimum']}", f'interrupt-every = "{offer["interrupt"]}h"']
        rows = [("storage", {"price": offer["storage"], "unit": "GB-month"}), ("egress", {"price": offer["egress"], "unit": "GB"}),
                ("licence", {"name": "solver", "price": offer["solver"], "unit": "node-year"}), ("staff", {"price": offer["staff"], "unit": "node-hour"})]
        for mode, price in offer["modes"].items():
            amount = {"price": price * MONTH, "unit": "node-month"} if mode == "bare-metal" else {"price": price, "unit": "node-hour"}
            rows.append(("price", {"instance-type": f"m-{offer['name']}", "mode": mode, **amount, **({"upfront": offer["upfront"]} if mode == "committed-3y" else {})}))
        for table, keys in rows:
            prices += [f"[[{table}]]", *(f"{key} = {json.dumps(value)}" for key, value in {"provider": offer["name"], **keys}.items())]
        results = [m for job, rates in offer["rates"].items() for hosts, rate in rates.items() for m in job_results(job, "steps", hosts, rate)]
        offer_report(work / "reports" / offer["name"], f"{offer['name']} m-{offer['name']}", results)
    (work / "needs.toml").write_text("\n".join(needs))
    (work / "prices.toml").write_text("\n".join(prices))
    return [work / "needs.toml", "--prices", work / "prices.toml", work / "reports"]


def job_hours(need, offer, mode, hosts):
    """Piece by piece, with the expected time of a piece that docs/cost.md gives."""
    left = need["size"] / offer["rates"][need["name"]][hosts] / 3600
    if mode != "spot":
        return left
    mean, total = offer["interrupt"] / hosts, 0
    while left > 0:
        piece = min(left, need["checkpoint"] or left)
        left -= piece
        total += mean * math.exp(0.1 / mean) * math.expm1((piece + (0.05 if left > 0 else 0)) / mean)
    return total


def nodes_by_month(market, need, offer, mode, hosts):
    """None if it cannot run that way."""
    hours = job_hours(need, offer, mode, hosts)
    if hours > (need["deadline"] or math.inf) or (need["service"] and mode == "spot"):
        return None
    jobs = [need["amount"] * (1 + need["growth"] / 100) ** (month // 12) / need["size"] for month in range(market["months"])]
    at_once = [count * hours / YEAR / (need["utilization"] / 100) for count in jobs]
    return [hosts * (math.ceil(count) if need["service"] else count) for count in at_once]


def rounded(nodes, step):
    return step * math.ceil(nodes / step)


def pool_cost(market, offer, mode, placed):
    """Month by month, and with every number of committed nodes. `placed` has (need, hosts, nodes by month)."""
    step = math.lcm(*(hosts for need, hosts, _ in placed if not need["service"]))

    def load(month, service, licensed=False):
        return sum(nodes[month] for need, _, nodes in placed if need["service"] == service and (need["solver"] or not licensed or for_all))

    for_all = not any(need["solver"] for need in market["needs"])
    months, total = range(market["months"]), 0
    for month in months:
        total += (load(month, True, True) + rounded(load(month, False, True), step)) * offer["solver"] / 12
        for need, _, _ in placed:
            total += (1 + need["growth"] / 100) ** (month // 12) * (need["stored"] * offer["storage"] + need["egress"] / 12 * offer["egress"])
    price = offer["modes"][mode] + offer["staff"]
    if TERMS[mode] is None:
        return total + sum((load(m, True) and max(load(m, True), offer["minimum"])) + load(m, False) for m in months) * MONTH * price
    for start in months[:: TERMS[mode]]:
        wanted = [rounded(load(m, True), step) + load(m, False) for m in months[start:start + TERMS[mode]]]
        costs = []
        for level in range(step, rounded(max(*wanted, offer["minimum"]), step) + 1, step):
            excess = sum(max(0, nodes - level) for nodes in wanted) * MONTH
            if not excess or "on-demand" in offer["modes"]:
                committed = max(level, offer["minimum"]) * (TERMS[mode] * MONTH * price + (offer["upfront"] if mode == "committed-3y" else 0))
                costs.append(committed + excess * (offer["modes"].get("on-demand", 0) + offer["staff"]))
        total += min(costs)
    return total


def partitions(items):
    if not items:
        yield []
        return
    for rest in partitions(items[1:]):
        yield [items[:1], *rest]
        for i, part in enumerate(rest):
            yield [*rest[:i], items[:1] + part, *rest[i + 1:]]


def brute_force(market):
    """The least total for each set of offers that can do the work, from every way of placing it."""
    @functools.cache
    def cheapest(part, offer_index, mode):
        offer, choices = market["offers"][offer_index], []
        for need in (market["needs"][i] for i in part):
            ways = [(need, hosts, nodes_by_month(market, need, offer, mode, hosts)) for hosts in sorted(offer["rates"].get(need["name"], {}))]
            ways = [way for way in ways if way[2]]
            choices.append(sorted(ways, key=lambda way: sum(way[2]))[:1] if need["service"] else ways)
        return min((pool_cost(market, offer, mode, placed) for placed in itertools.product(*choices)), default=math.inf)

    pools = [(i, mode) for i, offer in enumerate(market["offers"]) for mode in offer["modes"]]
    least = {}
    for parts in partitions(tuple(range(len(market["needs"])))):
        for homes in itertools.product(pools, repeat=len(parts)):
            total = sum(cheapest(part, *home) for part, home in zip(parts, homes))
            used = frozenset(f"p{i} m-p{i}" for i, _ in homes)
            if total < least.get(used, math.inf):
                least[used] = total
    return least
