"""Demand files, as tools write them and as people save them."""

import json
from datetime import datetime, timedelta

import pytest
from buying import refusal
from helpers import SHARED, assay_json, needs_shared
from pytest import approx

COMMIT = ["cost", "commit", "--on-demand", "4", "--rate", "owned=2", "--demand"]
START = datetime(2026, 1, 12)
LEVELS = [4 + hour % 7 + 0.5 for hour in range(48)]
SACCT = "JobID|JobName|Start|End|ElapsedRaw|AllocTRES\n"


def read(work, content, *flags):
    (work / "demand").write_bytes(content if isinstance(content, bytes) else content.encode())
    return assay_json(*COMMIT, work / "demand", *flags)


def refused(work, content, *flags):
    (work / "demand").write_text(content)
    return refusal(*COMMIT, work / "demand", *flags)


def hourly(dates="%Y-%m-%d %H:%M", header="time,gpus", between=",", mark="."):
    rows = [f"{START + timedelta(hours=h):{dates}}{between}{str(gpus).replace('.', mark)}" for h, gpus in enumerate(LEVELS)]
    return "\n".join([header, *rows]) + "\n"


def noted(result, words):
    return any(words in note for note in result["notes"])


@needs_shared
@pytest.mark.parametrize(
    "name, gpu_hours, note",
    [
        ("sacct-uio-keyvalue.csv", 140_399 / 3600, "a step uses its job's GPUs"),
        ("sacct-gcm-invalid-utf8.txt", (8 * 99 + 7212) / 3600, "no row of their own"),
        ("sacct-gcm-multiline.txt", (1024 * 79_396 + 256 * 87_356) / 3600, "Counted once: 2 repeated rows"),
        ("sacct-gcm-running.txt", 0, "at least 25.85 GPU-hours"),
        ("sacct-gcm-midnight.txt", 0, "Add AllocTRES"),
        ("sacct-slurm2sql.txt", 0, "2 jobs, 0 with GPUs"),
        ("sacct-json-21_8_8.json", 86_301 / 3600, "disagree"),
        ("sacct-json-23_11_5.json", 2 * 102_228_976 / 3600, "Still running"),
    ],
)
def test_real_sacct_output(name, gpu_hours, note):
    result = assay_json(*COMMIT, SHARED / "demand" / name)
    assert result["gpu_hours"] == approx(gpu_hours) and noted(result, note), result["notes"]
    assert "uio" not in name or f"{result['gpu_hours']:.2f}" == "39.00"


@needs_shared
def test_a_real_trace_with_fractional_gpus():
    trace = SHARED / "demand/openb-gpu-trace.csv"
    rows = [line.split(",") for line in trace.read_text().splitlines()[1:]]
    used = sum(int(r[3]) * int(r[4]) / 1000 * (int(r[9]) - int(r[10])) for r in rows if r[10]) / 3600
    asked = sum(int(r[3]) * int(r[4]) / 1000 * (int(r[9]) - int(r[8])) for r in rows) / 3600
    assert assay_json(*COMMIT, trace)["gpu_hours"] == approx(used)
    assert assay_json(*COMMIT, trace, "--column", "start=creation_time")["gpu_hours"] == approx(asked)


@pytest.mark.parametrize(
    "content",
    [
        "\ufeff" + hourly(),
        hourly().encode("utf-16"),
        hourly().encode("utf-16-be"),
        hourly().replace("\n", "\r\n"),
        hourly().replace("\n", "\r"),
        hourly("%d.%m.%Y %H:%M", "Time;GPUs", ";", ","),
        hourly("%m/%d/%Y %I:%M %p", "TIMESTAMP\tGPU Count", "\t"),
        hourly("%d/%m/%y %H:%M"),
        hourly('"%b %d, %Y %H:%M"'),
        hourly("%Y-%m-%d,%H", "Date,Hour,GPUs"),
        "GPUs\n\nsep=,\n" + hourly().replace("\n", "\n\n,\n") + "Total,357\n",
        "Demand in January,,\n" + hourly().replace("\n", ",\n"),
        "time,gpus\n" + "\n".join(reversed(hourly().splitlines()[1:])),
    ],
    ids=range(13),
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(work, content):
    clean = read(work, hourly())
    assert (clean["gpu_hours"], clean["hours"]) == (sum(LEVELS), 48)
    assert read(work, content) == clean


@pytest.mark.parametrize(
    "content, words",
    [
        ("time,gpus\n03/04/2026 00:00,1\n", "demand:2: '03/04/2026 00:00' is ambiguous"),
        ("hour;gpus\n0;1.024\n", "demand:2: '1.024' is ambiguous"),
        ("hour,gpus\n0,1,5\n", "demand:2: the row has 3 cells"),
        ("hour,gpus\n0,1\n0,2\n", "different GPUs for the same time"),
        ("hour,gpus\n0,-1\n", "below zero"),
        ("start,end,gpus\n0,10,1\n", "Add --time-unit"),
        ("start,end,gpus\n2026-01-02,2026-01-01,1\n", "ends before it starts"),
        ("start,end,gpus\n2026-01-01 00:00Z,2026-01-01 05:00,1\n", "Add --timezone"),
        ("when,cards\n0,1\n", "--column"),
        ("time,duration,gpus\n2026-01-01,5,1\n", "no line is a header"),
        ("hour,gpus\n#REF!,1\n", "demand:2: '#REF!'"),
        (SACCT + "1|a|b|2026-01-01T00:00:00|2026-01-01T01:00:00|3600|gres/gpu=1\n", "--delimiter"),
        (SACCT + "1|a|2026-01-01T00:00:00", "cut short"),
        ('{"jobs": [{"job_id": 1', "sacct --json"),
        ("hour,gpus\n", "covers no time"),
        ("", "is empty"),
    ],
)
def test_what_is_ambiguous_or_broken_is_named(work, content, words):
    assert words in refused(work, content)


def test_flags_settle_what_a_file_leaves_open(work):
    assert read(work, "hour;gpus\n0;1.024\n", "--decimal", "comma")["gpu_hours"] == 1024
    assert read(work, "start,end,gpus\n03/04/2026,04/04/2026,1\n", "--dates", "dmy")["gpu_hours"] == 24
    names = ["--column", "start=von", "--column", "end=bis", "--column", "gpus=Karten", "--time-unit", "minutes"]
    assert read(work, "von;bis;Karten\n0;90;2\n", *names)["gpu_hours"] == 3
    assert read(work, hourly(), "--from", "2026-01-13", "--to", "2026-01-13 02:00")["gpu_hours"] == sum(LEVELS[24:26])


@pytest.mark.parametrize("gaps, hours, gpu_hours", [("skip", 3, 12), ("zero", 6, 12), ("hold", 6, 24)])
def test_gaps_are_reported(work, gaps, hours, gpu_hours):
    result = read(work, "hour,gpus\n0,2\n1,4\n4,\n5,6\n", "--gaps", gaps)
    assert (result["hours"], result["gpu_hours"]) == (hours, gpu_hours) and noted(result, "Hours missing: 3")


@pytest.mark.parametrize("zone", [[], ["--timezone", "Europe/Oslo"]])
@pytest.mark.parametrize("day, clock", [("2026-03-29", [0, 1, 3, 4, 5]), ("2026-10-25", [0, 1, 2, 2, 3])])
def test_daylight_saving_neither_adds_nor_loses_an_hour(work, day, clock, zone):
    result = read(work, "time,gpus\n" + "".join(f"{day} {hour}:00,{i + 1}\n" for i, hour in enumerate(clock)), "--gaps", "zero", *zone)
    assert (result["hours"], result["gpu_hours"]) == (5, 15) and noted(result, "daylight")


def test_a_job_across_a_change_of_the_clocks_counts_real_time(work):
    times = "2026-10-25T00:00:00|2026-10-25T05:00:00"
    by_elapsed = read(work, SACCT + f"1|a|{times}|21600|gres/gpu=1\n")
    assert by_elapsed["gpu_hours"] == 6 and noted(by_elapsed, "daylight-saving")
    assert read(work, f"start|end|gpus\n{times}|1\n", "--timezone", "Europe/Oslo")["gpu_hours"] == 6
    assert "no time zone" in refused(work, hourly(), "--timezone", "Europe/Olso")


def test_steps_typed_gres_and_repeats_count_once(work):
    hour = "2026-01-01T00:00:00|2026-01-01T01:00:00|3600"
    content = SACCT + (
        f'1|"two\nlines|{hour}|cpu=1,gres/gpu:a100=2,gres/gpu=2,gres/gpumem=80G\n'
        f"1.batch|batch|{hour}|gres/gpu=2\n"
        f"1|again|{hour}|gres/gpu:a100=2,gres/gpu=2\n"
        "1|requeued|2026-01-01T02:00:00|Unknown|1800|gres/gpu:a100=2,gres/gpu=2\n"
        f"2_1|typed only|{hour}|gres/gpu:h100=4\n"
        "3|pending|Unknown|Unknown|0|\n"
    )
    result = read(work, content)
    assert (result["gpu_hours"], result["peak_gpus"]) == (7, 6)
    assert read(work, content, "--gpu-type", "A100")["gpu_hours"] == 3


def test_sacct_json_and_keyed_cells(work):
    gres = [{"type": "gres", "name": name, "count": 2} for name in ("gpu", "gpu:a100", "gpumem")]
    time = {"start": {"set": True, "number": 1_700_000_000}, "end": 1_700_005_400}
    job = {"job_id": 1, "time": time, "tres": {"allocated": gres}}
    assert read(work, json.dumps({"meta": {"a": {}}, "jobs": [{**job, "steps": [job]}]}))["gpu_hours"] == 3
    row = 'Start=2026-01-01T00:00:00+02:00,End=2026-01-01T01:30:00+02:00,"AllocTRES=gres/gpu:a100=2,gres/gpu=2"\n'
    assert read(work, f"JobID=1,{row}JobID=1.0,{row}")["gpu_hours"] == 3


def test_a_job_without_a_count_of_gpus_is_reported(work):
    result = read(work, "id,start,end,gpus\n#1,2026-01-01,2026-01-02,1\n#2,2026-01-01,2026-01-02,n/a\n")
    assert result["gpu_hours"] == 24 and noted(result, "No number of GPUs is given")


@pytest.mark.parametrize("table, gpu_hours", [
    ("start;end;gpus\n23/04/2026 10.05;23/04/2026 10.55;6\n23/04/2026 11.45;23/04/2026 12.15;6\n", 8),
    ("name,start,end,gpus\ntrain,2026-04-23 00:00,2026-04-23 10:00,1\nsum,2026-04-23 00:00,2026-04-23 10:00,64\nTotal,,,65\n", 650)])
def test_times_with_a_dot_and_a_job_named_sum_count(work, table, gpu_hours):
    (work / "jobs.csv").write_text(table)
    found = assay_json("cost", "commit", "--demand", work / "jobs.csv", "--on-demand", "4", "--rate", "committed=2")
    assert found["gpu_hours"] == pytest.approx(gpu_hours)


def test_the_rows_of_teams_are_added_up_and_other_repeats_are_refused(work):
    rows = "".join(f"{hour},{team},8\n" for hour in range(3) for team in "ab")
    assert read(work, "hour,team,gpus\n" + rows)["gpu_hours"] == 48
    assert "--column team=NAME" in refused(work, "hour,Gruppe,gpus\n" + rows)
    assert read(work, "hour,Gruppe,gpus\n" + rows, "--column", "team=Gruppe")["gpu_hours"] == 48
    assert "sum of the other rows" in refused(work, "hour,team,gpus\n" + rows + "0,Total,16\n")


def test_a_jobs_date_and_time_may_have_a_column_each(work):
    assert read(work, "start date,start time,end date,end time,gpus\n2026-01-12,08:00,2026-01-12,18:00,8\n")["gpu_hours"] == 80
    assert "could be the time of the start" in refused(work, "gpus,time,end,time,start\n8,06:00,2026-01-14,20:00,2026-01-13\n")
