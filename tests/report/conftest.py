import shutil
from dataclasses import replace

import numpy as np
import pytest

from biofw.metrics.summary import Outcome
from biofw.report.export import write_report
from biofw.runs.assemble import make_record
from biofw.trials.tally import TrialIndex, Trials
from tests.outcomes import run_of, tally_list

PROBES_EACH = 6


def _entry(name, separation, protocol, subjects, groups, failing, seed):
    rng = np.random.default_rng(seed)
    owner = np.arange(len(subjects)).repeat(PROBES_EACH)
    index = TrialIndex(
        subjects=subjects,
        probes=[f"{subjects[subject]}/{probe % PROBES_EACH + 2}.png" for probe, subject in enumerate(owner)],
        probe_subject=owner,
        probe_group=np.arange(len(owner)) % max(len(groups), 1),
        templates=[f"{subject}/1.png" for subject in subjects],
        template_subject=np.arange(len(subjects)),
        groups=groups,
    )
    probe, template = np.indices((len(owner), len(subjects))).reshape(2, -1)
    genuine = owner[probe] == template
    score = rng.normal(size=len(probe)) + separation * genuine
    score[probe < failing] = np.nan
    trials = Trials(probe, template, score)
    info = {
        "protocol": protocol,
        "name": name,
        "system": f"{name} | l1",
        "direction": "similarity",
        "cost": {
            "template_bytes": int(10 ** rng.uniform(2, 5)),
            "extraction_seconds": 10 ** rng.uniform(-5, -2),
            "comparisons_per_second": 10 ** rng.uniform(5, 8),
        },
        "failures": [{"sample": sample, "reason": "no face found"} for sample in index.probes[:failing]],
    }
    return Outcome(info, tally_list(index, trials, genuine, ranks=True), scores=trials)


@pytest.fixture(scope="session")
def make_run():
    """A run on normal scores, whose systems get better from the first to the last."""

    def make(
        names=("weak", "fair", "strong"),
        *,
        protocols=("faces",),
        subjects=tuple(f"s{number:02}" for number in range(40)),
        groups=(),
        failing=0,
        synthetic=False,
        ranks_only=(),
        command=("biofw", "evaluate", "faces"),
        **studies,
    ):
        entries = [
            _entry(name, separation, protocol, subjects, groups, failing * (index == 0), (index, place))
            for place, protocol in enumerate(protocols)
            for index, (name, separation) in enumerate(
                zip(names, np.linspace(1.5, 4, len(names)), strict=True)
            )
        ]
        entries = [
            replace(entry, ranks_only="its scores are scaled for each probe")
            if entry.info["name"] in ranks_only
            else entry
            for entry in entries
        ]
        infos = [
            {
                "name": protocol,
                "description": "Normal scores",
                "synthetic": synthetic,
                "unit": "a probe against a subject",
                "fingerprints": {"image": "0123abcd"},
                "notes": [],
            }
            for protocol in protocols
        ]
        by = "light" if groups else None
        return run_of(entries, infos, make_record(command, 0), fmrs=(0.01, 0.001, 0.0001), by=by, **studies)

    return make


@pytest.fixture(scope="session")
def awkward_names():
    return ("<script>alert(1)</script>", "a_b & c%", "$x$ $\\bad{$", "[bold]", "_leading", "a|b", "=1+1")


@pytest.fixture(scope="session")
def full_run(make_run):
    """With failures, groups, a sweep, a robustness curve and a skipped system."""
    candidates = [
        {"name": f"lbp(radius={radius})", "values": {"lbp.radius": str(radius)}} for radius in (1, 2)
    ]
    sweep = {
        "protocol": "faces",
        "name": "lbp(radius=sweep(1, 2))",
        "candidates": candidates,
        "metric": "rank1",
        "chosen": None,
        "verdict": "No candidate was chosen, for want of a development set.",
    }
    points = [
        {"strength": sigma, "metrics": {"rank1": {"value": rate, "low": rate - 0.05, "high": rate + 0.05}}}
        for sigma, rate in ((0.5, 0.321), (2.0, 0.123))
    ]
    return make_run(
        ("weak", "fair", "strong", *(candidate["name"] for candidate in candidates)),
        groups=("left", "right"),
        failing=9,
        synthetic=True,
        sweeps=[sweep],
        robustness=[
            {
                "protocol": "faces",
                "system": "fair",
                "degradation": "blur",
                "parameter": "sigma",
                "points": points,
            }
        ],
        skipped=[{"protocol": "faces", "name": "cca", "reason": "it needs a range channel"}],
    )


QUIET = ["--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"]
QUIET += ["--disable-component-update", "--disable-sync"]


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    chromium = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if not chromium:
        pytest.skip("needs chromium on the PATH")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium, args=QUIET)


@pytest.fixture
def open_report(browser, tmp_path):
    """Opens a run's report, and fails the test on any request, console message, error or dialog."""
    page, address, events = (
        browser.new_page(permissions=["clipboard-read"]),
        (tmp_path / "report.html").as_uri(),
        [],
    )
    page.on(
        "request", lambda request: request.url.startswith((address, "data:")) or events.append(request.url)
    )
    page.on("console", lambda message: events.append(message.text))
    page.on("pageerror", lambda error: events.append(error))
    page.on("dialog", lambda dialog: (events.append(dialog.message), dialog.dismiss()))

    def open_it(run):
        write_report(run, tmp_path)
        page.goto(address)
        return page

    yield open_it
    page.close()
    assert events == []
