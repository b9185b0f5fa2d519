"""Made-up reports of a cluster whose collectives ran by scale."""

from fleets import compact, node_report


def all_reduce(hosts, rate):
    """Among those hosts, with the ring forced."""
    return {"probe": "nccl.allreduce", "metric": "bus-bandwidth", "subject": f"group:{hosts[0]}..{hosts[-1]}", "unit": "B/s", "value": rate,
            "samples": [rate] * 6, "params": {"bytes": 2**33, "hosts": len(hosts), "algorithm": "ring"}, "details": {"host_list": ",".join(hosts)}}


def by_scale(hosts, rates):
    """`rates` maps a count of hosts to the rate of each set, or to a function of the set."""
    sets = [hosts[first:first + size] for size in rates for first in range(0, len(hosts), size)]
    return [all_reduce(some, rates[len(some)](some) if callable(rates[len(some)]) else rates[len(some)]) for some in sets]


def write_group(signer, folder, hosts, measurements, links=None, order=None, **run):
    """A run between those hosts alone, in which everything was measured twice. `links` gives a host's own results."""
    group = {**node_report("group", between_only=True, required=[], **run), "measurements": measurements, "retests": measurements, "order": order,
             "members": [{"host": host, "folder": f"nodes/{host}"} for host in hosts], "fabric": {"transport": "rdma"}}
    files = {}
    for host in hosts:
        own = {**node_report(host, between_only=True, required=[], **run), "measurements": links(host) if links else [], "order": order}
        own["run"]["labels"] = {**run.get("labels", {}), "group-run": "run-group"}
        own["retests"] = own["measurements"]
        files[f"nodes/{host}/report.json"] = compact(own)
    if folder:
        signer.write(folder, group, files)
    return signer.seal(group, files)
