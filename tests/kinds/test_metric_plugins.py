import json

import numpy as np
import pytest

import biofw
from biofw.testing import check
from tests.people import score_matrix, vectors, write_plugin

SYSTEMS = {"whole": "l1", "part": "first_few | l1"}


@pytest.fixture(autouse=True)
def plugins():
    @biofw.extractor
    def first_few(vector, count: int = 3):
        return vector[:count]

    @biofw.metric(better="lower")
    def worst_rate(roc, *, weight: float = 1.0):
        return np.maximum(weight * roc.fmr, roc.fnmr).min()

    @biofw.metric(better="higher", label="Merit", unit="dB")
    def merit(roc):
        return -20 * np.log10(np.maximum(roc.fmr, roc.fnmr).min() + 0.001)

    @biofw.metric(better="higher", unit="%")
    def area(roc):
        return 1 - np.trapezoid(roc.fmr, roc.fnmr)


def scores_of(result, index=0):
    entry = result.run.entries[index]
    people = entry.tally.index
    genuine = people.probe_subject[:, None] == people.template_subject
    return score_matrix(result, index)[genuine], score_matrix(result, index)[~genuine]


def test_a_metric_has_its_exact_value_under_its_name_or_its_text():
    result = biofw.evaluate(vectors(subjects=30), "l1", metric=["w = worst_rate(weight=5)", "worst_rate"])
    mates, others = scores_of(result)
    rates = [((others >= at).mean(), (mates < at).mean()) for at in np.append(mates, others)]
    for key, weight in (("w", 5), ("worst_rate", 1)):
        found = result[0].metrics[key]
        assert found["value"] == pytest.approx(min(max(weight * fmr, fnmr) for fmr, fnmr in rates))
        assert 0 <= found["low"] < found["value"] < found["high"]


def test_a_plugins_interval_is_like_the_built_in_one_of_the_same_figure():
    metrics = biofw.evaluate(vectors(subjects=80, each=8, noise=1.6), "l1", metric="area")[0].metrics
    own, built_in = metrics["area"], metrics["auc"]
    assert own["value"] == pytest.approx(built_in["value"])
    assert own["high"] - own["low"] == pytest.approx(built_in["high"] - built_in["low"], rel=0.35)


def test_the_interval_goes_by_subjects_and_not_by_trials():
    random = np.random.default_rng(0)
    subject = np.repeat(np.arange(20), 50)
    scores = np.append(2 + 2 * random.normal(size=20)[subject], random.normal(size=1000))
    table = {"score": scores, "label": np.arange(2000) < 1000}
    named = table | {
        "probe_subject": np.tile(subject, 2),
        "gallery_subject": np.append(subject, subject - 1) % 20,
    }
    widths = [
        (found := biofw.measure(one, metric="worst_rate")[0].metrics["worst_rate"])["high"] - found["low"]
        for one in (table, named)
    ]
    assert widths[1] > 3 * widths[0]


def test_a_metric_that_is_no_rate_leads_tables_verdicts_and_exports(tmp_path):
    result = biofw.evaluate(vectors(subjects=60, noise=0.8), SYSTEMS, metric="merit", out=tmp_path / "run")
    value = result["whole"].metrics["merit"]["value"]
    (pair,) = (pair for pair in result.comparisons if pair["metric"] == "merit")
    assert value > 1
    assert pair["difference"] == pytest.approx(value - result["part"].metrics["merit"]["value"])
    assert pair["verdict"].startswith(f"whole beats part by {pair['difference']:.3g} dB of Merit")
    assert "Merit (dB)" in repr(result)
    assert pair["verdict"] in (tmp_path / "run/report.html").read_text()
    result.export(tmp_path / "run")
    assert str(value) in (tmp_path / "run/tables/results.csv").read_text()


def test_saved_runs_are_compared_on_a_metric_without_its_plugin(tmp_path, cli):
    together = biofw.evaluate(vectors(subjects=40), SYSTEMS, metric="merit").comparisons
    for name, line in SYSTEMS.items():
        biofw.evaluate(vectors(subjects=40), {name: line}, metric="merit", out=tmp_path / name)
    assert json.loads(cli("compare", *SYSTEMS, "--json").stdout)["comparisons"] == together


def test_a_sweep_chooses_by_the_metric_and_its_direction():
    biofw.metric(name="perverse", better="higher")(lambda roc: np.maximum(roc.fmr, roc.fnmr).min())
    columns = vectors(subjects=40) | {"set": ["dev"] * 80 + ["eval"] * 80}
    line = "s = first_few(sweep(2, 16)) | l1"
    chosen = [
        biofw.evaluate(columns, line, metric=it).document["sweeps"][0]["chosen"]
        for it in ("merit", "perverse")
    ]
    assert chosen == ["s[count=16]", "s[count=2]"]


def test_groups_failures_and_curves_have_the_metric_too():
    columns = vectors(subjects=24) | {"site": ["a"] * 48 + ["b"] * 48}
    columns["embedding"][1::8] = 0
    system = biofw.evaluate(columns, "l1", metric="worst_rate", by="site")[0].document
    assert system["generalised"]["worst_rate"]["value"] > system["metrics"]["worst_rate"]["value"]
    assert len({row["metrics"]["worst_rate"]["value"] for row in system["groups"]["rows"]}) == 2


def test_a_per_trial_metric_is_the_mean_of_both_classes():
    biofw.metric(name="size", better="lower", per_trial=True)(lambda trials: trials.score**2)
    result = biofw.evaluate(vectors(), "l1", metric="size")
    expected = np.mean([np.mean(part**2) for part in scores_of(result)])
    assert result[0].metrics["size"]["value"] == pytest.approx(expected)


def test_min_dcf_and_cllr_follow_their_definitions():
    random = np.random.default_rng(0)
    mates, others = random.normal(2, 2, 300), random.normal(-2, 2, 3000)
    metrics = biofw.measure(genuine=mates, impostor=others, metric=["d = min_dcf(prior=0.05)", "cllr"])[
        0
    ].metrics
    costs = [0.05 * (mates < at).mean() + 0.95 * (others >= at).mean() for at in np.append(mates, np.inf)]
    assert metrics["d"]["value"] == pytest.approx(min(costs) / 0.05)
    losses = np.log2(1 + np.exp(-mates)).mean(), np.log2(1 + np.exp(others)).mean()
    assert metrics["cllr"]["value"] == pytest.approx(np.mean(losses))


def test_the_command_takes_a_metric_from_a_file_and_records_it(tmp_path, cli):
    write_plugin(
        tmp_path / "m.py", "@biofw.metric(better='lower')\ndef least(roc): return (roc.fmr + roc.fnmr).min()"
    )
    (tmp_path / "s.csv").write_text("label,score\n1,3\n1,1\n0,2\n0,0\n")
    document = json.loads(cli("metrics", "s.csv", "--plugin", "m.py", "--metric", "least", "--json").stdout)
    assert document["systems"][0]["metrics"]["least"]["value"] == 0.5
    assert document["record"]["command"] == [
        "biofw",
        "metrics",
        "s.csv",
        "--metric",
        "least",
        "--plugin",
        "m.py",
    ]


@pytest.mark.parametrize(
    ("metric", "message"),
    [
        ("worst_rat", "Did you mean 'worst_rate'"),
        ("worst_rate(wieght=2)", "Did you mean 'weight'"),
        ("merit,area", "one metric at a time"),
        ("eer = merit", "every run has"),
        (["m = merit", "m = area"], "Two metrics are called m"),
    ],
)
def test_a_wrong_call_names_its_cause(metric, message):
    with pytest.raises(biofw.InputError, match=message):
        biofw.evaluate(vectors(), "l1", metric=metric)


def test_the_checks_find_a_wrong_direction_and_a_wrong_shape():
    assert check("merit").passed
    upside_down = biofw.metric(name="a", better="higher")(lambda roc: (roc.fmr + roc.fnmr).min())
    assert list(check(upside_down).failures) == ["direction"]
    assert list(check(biofw.metric(name="b", better="lower")(lambda roc: roc.fmr)).failures) == ["shape"]


def test_with_failures_the_roc_still_runs_from_corner_to_corner():
    random = np.random.default_rng(0)
    mates, others = (np.append(random.normal(mean, size=200), [np.nan] * 20) for mean in (2, 0))
    generalised = biofw.measure(genuine=mates, impostor=others, metric="area")[0].document["generalised"]
    assert generalised["area"]["value"] == pytest.approx(generalised["auc"]["value"])


def test_a_percentage_is_not_taken_for_a_fraction():
    biofw.metric(name="pct", better="lower", unit="%")(lambda roc: 100 * (roc.fmr + roc.fnmr).min())
    with pytest.raises(biofw.PluginError, match="fractions of 1"):
        biofw.evaluate(vectors(), "l1", metric="pct")
