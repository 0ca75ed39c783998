import re

import numpy as np
import pytest

import biofw
from biofw.report.benchmarks import benchmarks
from biofw.report.outline import outline
from biofw.report.page import plots_by_topic
from biofw.report.study_verdicts import most_robust, worst_group
from biofw.report.verdicts import headline, verdicts
from tests.people import images


def only(run):
    (benchmark,) = benchmarks(run.document)
    return benchmark


@pytest.mark.parametrize("rivals", [1, 4])
def test_a_winner_that_fails_more_is_shown_with_both_failure_rates(rivals):
    labels, hard = np.arange(4000) % 2 == 0, np.arange(4000) % 10 < 2
    good, weak = np.random.default_rng(0).normal([9 * labels, labels / 2])
    systems = {f"tries{number}": weak for number in range(rivals)} | {"quits": np.where(hard, np.nan, good)}
    result = biofw.measure(systems, labels=labels)
    caution = "quits fails on 20% of the trials and tries0 on 0%"
    assert caution in next(it["verdict"] for it in result.comparisons if it["winner"] == "quits")
    assert caution in " ".join(str(result).split())


def said(benchmark):
    return [headline(benchmark), *verdicts(benchmark)]


def beside_baselines(run, *own):
    for system in run.document["systems"]:
        system["baseline"] = system["name"] not in own
    return run


def test_two_systems_are_told_by_their_tests(make_run):
    benchmark = only(make_run(["weak", "strong"]))
    assert said(benchmark) == [pair["verdict"] for pair in benchmark.comparisons[:2]]


def test_the_best_is_set_against_the_runner_up_and_nothing_is_said_twice(make_run):
    benchmark = only(make_run())
    rank1 = benchmark.values("rank1")
    pair = next(it for it in benchmark.comparisons if (it["a"], it["b"]) == ("fair", "strong"))
    assert said(benchmark) == [
        f"strong has the best rank-1 ({100 * rank1['strong']:.1f}%) and beats both other systems: "
        f"it leads the runner-up, fair, by {-100 * pair['difference']:.1f} points "
        f"(95% interval {-100 * pair['high']:.1f} to {-100 * pair['low']:.1f}).",
        "In EER and FNMR at 1% FMR too, strong beats both other systems.",
    ]


def test_the_users_own_system_leads_even_where_it_loses(make_run):
    first, second = said(only(beside_baselines(make_run(), "fair")))
    assert re.fullmatch(
        r"In rank-1, fair \(.*%\) beats 1 of the 2 other systems and loses to 1: it trails the best of them, "
        r"strong, by [\d.]+ points \(95% interval [\d.]+ to [\d.]+\)\.",
        first,
    )
    assert second == "In rank-1, EER and FNMR at 1% FMR, fair beats weak; it loses to strong."


def test_a_system_that_biofw_does_not_bundle_is_the_users_own():
    result = biofw.evaluate(images(), ["raw_pixels", "dct", "mine = resize(2, 2) | pixels | l1"], jobs=1)
    assert headline(only(result.run)).startswith("In rank-1, mine (")


@pytest.mark.parametrize("count", [15, 22])
def test_many_systems_get_few_sentences_and_all_on_one_system(make_run, count):
    benchmark = only(make_run([f"system_{number}_" for number in range(count)]))
    sentences, leader = said(benchmark), benchmark.ranked("rank1")[0]
    wins = sum(pair["winner"] == leader for pair in benchmark.comparisons if pair["metric"] == "rank1")
    assert f"beats {wins} of the {count - 1} other systems" in sentences[0]
    assert "may be chance" in sentences[0]
    assert len(sentences) <= 4
    assert all(leader in sentence for sentence in sentences)


@pytest.mark.parametrize("names", ["ae", "abcde"])
def test_a_metric_that_reverses_the_order_is_never_hidden(make_run, names):
    benchmark = only(make_run(list(names)))
    for pair in benchmark.comparisons:
        if (pair["a"], pair["b"], pair["metric"]) == ("a", "e", "fnmr@fmr=0.01"):
            pair.update(winner="a", verdict="e loses to a.")
    assert "loses to a" in said(benchmark)[-1]


def test_one_system_has_its_figure_as_a_headline(make_run):
    benchmark = only(make_run(["alone"]))
    (sentence,) = said(benchmark)
    assert sentence.startswith(
        f"The rank-1 of alone is {100 * benchmark.values('rank1')['alone']:.1f}% (95% "
    )


def test_systems_on_other_trials_are_named_as_untested(make_run):
    benchmark = only(make_run(list("abcd")))
    benchmark.comparisons[:] = [it for it in benchmark.comparisons if it["a"] + it["b"] in ("ab", "cd")]
    first, *_, last = said(benchmark)
    assert first == next(it["verdict"] for it in benchmark.comparisons if it["a"] == "c")
    assert last.startswith("No test sets d against a and b")


def test_one_system_on_several_protocols_has_its_figures_as_a_headline(make_run):
    content = outline(make_run(["alone"], protocols=("x", "y")).document)
    assert re.fullmatch(r"alone has [\d.]+% rank-1 on x and [\d.]+% rank-1 on y\.", content.headline)


def test_too_few_subjects_give_no_interval_and_no_plot(make_run):
    run = make_run(subjects=("a", "b", "c"))
    assert headline(only(run)).endswith("(too few subjects to tell).")
    assert plots_by_topic(run, only(run))["differences"] == []


def test_the_plot_of_differences_has_better_on_the_right_and_hollow_ties(make_run):
    run = beside_baselines(make_run([f"s{number}" for number in range(9)]), "s6")
    benchmark = only(run)
    for plot, metric in zip(plots_by_topic(run, benchmark)["differences"], ["rank1", "eer"], strict=False):
        values, sign = benchmark.values(metric), benchmark.catalogue.sign(metric)
        assert plot.guide == (0, "s6")
        assert {series.style.hollow for series in plot.series} == {True, False}
        for series in plot.series:
            difference, (low, high) = 100 * (values[series.label] - values["s6"]), series.intervals[0]
            assert series.x[0] == pytest.approx(sign * difference)
            assert float(series.labels[0]) == pytest.approx(difference, abs=0.051)
            assert series.style.hollow == (low <= 0 <= high)
        assert all(float(text) == pytest.approx(sign * at) for at, text in plot.x.ticks)


def test_wins_ties_losses_and_mean_ranks_across_protocols(make_run):
    run = beside_baselines(make_run(["weak", "fair", "strong", "odd"], protocols=("a", "b")), "fair")
    document = run.document
    document["systems"] = [it for it in document["systems"] if (it["protocol"], it["name"]) != ("b", "odd")]
    document["comparisons"] = [
        it for it in run.document["comparisons"] if (it["protocol"], it["b"]) != ("b", "odd")
    ]
    next(it for it in document["comparisons"] if it["protocol"] == "b" and it["a"] == "fair")["winner"] = None
    content = outline(document)
    tables = {it.name: [[cell.text for cell in row] for row in it.rows] for it in content.overview}
    assert tables["wins"] == [
        ["fair", "strong", "0", "1", "1", "", "a"],
        ["fair", "weak", "2", "0", "0", "a, b", ""],
        ["fair", "odd", "0", "0", "1", "", "a"],
    ]
    assert [row[:2] for row in tables["ranks"]] == [["strong", "1.00"], ["fair", "2.00"], ["weak", "3.00"]]
    assert "fair has 2 wins, 1 tie and 2 losses against the 3 other systems" in content.headline


def test_the_worst_group_is_named(make_run):
    benchmark = only(beside_baselines(make_run(groups=("x", "y", "z")), "weak"))
    rates = {row["value"]: row["metrics"]["rank1"]["value"] for row in benchmark.systems[0]["groups"]["rows"]}
    worst = min(rates, key=rates.get)
    (sentence,), figure = worst_group(benchmark), round(100 * rates[worst], 9)
    assert sentence.startswith(f"The worst group for weak is light {worst}: its rank-1 is {figure:.1f}%")


def test_the_most_robust_is_not_the_one_with_nothing_to_lose(make_run):
    def curve(system, *rates):
        metrics = ({"rank1": {"value": rate, "low": None, "high": None}} for rate in rates)
        points = [{"strength": at, "metrics": it} for at, it in enumerate(metrics, 1)]
        return {
            "protocol": "faces",
            "system": system,
            "degradation": "blur",
            "parameter": "sigma",
            "points": points,
        }

    curves = [curve("weak", 0.3, 0.3), curve("fair", 0.6, 0.5), curve("strong", 0.7, 0.1)]
    (sentence,) = most_robust(only(make_run(robustness=curves)))
    assert sentence.startswith("Most robust under blur, by mean rank-1: fair.")
    assert sentence.endswith("to 50.0% at blur(sigma=2).")


def test_a_degradation_shows_its_unit():
    result = biofw.evaluate(images(), "pixels | l1", degrade="shift(sweep(0.1))", jobs=1)
    label = "distance (fraction of the shorter side)"
    assert f"under shift, by {label}" in str(result)
    assert plots_by_topic(result.run, only(result.run))["robustness"][0].x.label == label


@pytest.mark.parametrize("chosen", [None, "b"])
def test_a_sweeps_plot_marks_the_chosen_candidate_and_the_headline_picks_none(make_run, chosen):
    candidates = [{"name": name, "values": {"radius": name}} for name in "abc"]
    sweep = {"protocol": "faces", "name": "s", "candidates": candidates, "metric": "eer", "verdict": "Why."}
    run = make_run(list("abc"), sweeps=[sweep | {"chosen": chosen}])
    (plot,) = plots_by_topic(run, only(run))["sweeps"]
    assert plot.guide == (chosen and (1, "chosen"))
    start = "The rank-1 of b is" if chosen else "In rank-1, the 3 candidates of the sweep run from"
    assert headline(only(run)).startswith(start)
