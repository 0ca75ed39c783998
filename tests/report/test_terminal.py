import copy
import io
import re
from dataclasses import replace

import pytest
from rich.console import Console

from biofw.report.terminal import render
from tests.outcomes import run_of

LONG_NAME = "resize(64, 64) | lbp(points=8, radius=2) | block_dct(keep=5) | l1"


def printed(document, width=80):
    Console(file=(text := io.StringIO()), width=width).print(render(document))
    return text.getvalue()


def prose(document):
    return " ".join(printed(document).split())


@pytest.mark.parametrize("width", [60, 80, 200])
@pytest.mark.parametrize("count", [1, 3, 15])
def test_every_figure_and_interval_is_printed_whole(make_run, count, width):
    document = make_run([LONG_NAME, *(f"system_{number}" for number in range(1, count))]).document
    text = printed(document, width)
    assert max(map(len, text.splitlines())) <= width
    assert "…" not in text
    for system in document["systems"]:
        for metric in ("rank1", "eer", "fnmr@fmr=0.01"):
            value, low, high = (100 * system["metrics"][metric][part] for part in ("value", "low", "high"))
            assert f"{value:.1f}" in text
            assert f"{low:.1f}\N{EN DASH}{high:.1f}" in text


def test_states_the_counts_the_unit_and_why_a_figure_is_missing(make_run):
    document = make_run().document
    text = prose(document)
    assert "40 subjects, 240 probes, 40 templates; 240 genuine and 9,360 impostor trials." in text
    assert "A trial is a probe against a subject." in text
    assert document["systems"][0]["metrics"]["fnmr@fmr=0.0001"]["reason"] in text
    assert f"{document['systems'][0]['metrics']['rank1']['count']}/240" in text
    assert "synthetic" not in text
    assert "generalised" not in text


def test_thresholds_come_with_their_direction(make_run):
    document = copy.deepcopy(make_run().document)
    document["systems"][0]["direction"] = "distance"
    threshold = document["systems"][0]["metrics"]["fnmr@fmr=0.01"]["threshold"]
    assert re.search(rf"weak +distance <= .*{threshold:.7g}", printed(document))
    assert re.search(r"fair +score >= ", printed(document))


def test_shows_every_study(full_run):
    text = prose(full_run.document)
    generalised = full_run.document["systems"][0]["generalised"]["eer"]["value"]
    for expected in (
        "faces (synthetic)",
        "9/240",
        f"{100 * generalised:.1f}",
        "weak failed on 9 samples, such as s00/2.png: no face found.",
        "Rank-1 (%) by light",
        "-fold gap in FMR",
        "under blur, by sigma",
        "32.1",
        "Skipped cca: it needs a range channel.",
    ):
        assert expected in text


def test_candidates_that_nothing_chose_are_marked_in_the_results_and_not_repeated(full_run):
    results, _, rest = printed(full_run.document, 200).partition("Rates in %")
    assert re.search(r"lbp\(radius=1\) +not chosen", results)
    assert not re.search("strong +not chosen", results)
    assert rest.count(full_run.document["sweeps"][0]["verdict"]) == 1


@pytest.mark.parametrize(("systems", "groups"), [(2, 2), (12, 3), (3, 12)])
def test_several_systems_share_one_table_of_groups(make_run, systems, groups):
    run = make_run([f"system_{n}" for n in range(systems)], groups=[f"g{n}" for n in range(groups)])
    text = printed(run.document, 200)
    (table,) = re.findall(r"^.* by light *\n(?:.+\n)+", text, re.MULTILINE)
    rates = {row["value"]: row["metrics"]["rank1"] for row in run.document["systems"][0]["groups"]["rows"]}
    worst = min(rates, key=lambda group: rates[group]["value"])
    assert re.search(rf"\nsystem_0 .* {round(100 * rates[worst]['value'], 9):.1f} .* {worst}\b", table)
    assert ("FNMR (%)" in table) == (systems <= 3)


def test_several_protocols_end_in_one_table(make_run):
    document = make_run(protocols=("first", "second")).document
    overview = printed(document, 200).partition("Systems by protocols")[2]
    row = next(line for line in overview.splitlines() if line.startswith("fair"))
    for system in (document["systems"][1], document["systems"][4]):
        assert f"{100 * system['metrics']['rank1']['value']:.1f}" in row


def test_names_stay_text(make_run, awkward_names):
    text = printed(make_run([*awkward_names, "[/]", "\x1b[2J"], groups=awkward_names).document, 200)
    for name in (*awkward_names, "[/]"):
        assert f"\n{name} " in text
    assert "\x1b" not in text


def test_a_development_set_gives_a_chosen_candidate(make_run):
    plain = make_run(["radius_1", "radius_2"])
    development = make_run(["first", "second", "third"]).entries[1].tally
    candidates = [{"name": f"radius_{radius}", "values": {"radius": str(radius)}} for radius in (1, 2)]
    sweep = {"protocol": "faces", "name": "lbp", "candidates": candidates, "metric": "eer"}
    document = run_of(
        [replace(entry, development=development) for entry in plain.entries],
        plain.document["protocols"],
        plain.document["record"],
        fmrs=[0.01],
        sweeps=[sweep | {"chosen": "radius_2", "verdict": "Chosen on development."}],
    ).document
    results, _, rest = printed(document, 200).partition("Rates in %")
    assert re.search("radius_2 +chosen", results)
    assert "radius_1" not in results
    assert "threshold of the development set's EER" in rest
    development_eer = document["systems"][1]["development"]["eer"]["value"]
    assert re.search(rf"\n2 +yes +{100 * development_eer:.1f} ", rest)
