"""Each run computes a few cached samples again, to find a false declaration."""

import numpy as np
import pytest

from biofw.engine.extract import extraction

AUDITED_SAMPLES = extraction.AUDITED_SAMPLES


@pytest.fixture
def audited(unaudited, monkeypatch):
    monkeypatch.setattr(extraction, "AUDITED_SAMPLES", AUDITED_SAMPLES)


@pytest.mark.usefixtures("audited")
def test_a_false_declaration_is_found_out_named_and_mended(run, monkeypatch):
    run.follows(lambda: monkeypatch.setenv("GAIN", "2"))
    assert "cached features of mine were stale" in run.notes
    assert "cache_key()" in run.notes
    np.testing.assert_array_equal(run(), run(cache=False))
    assert run.is_cached()
    assert "stale" not in run.notes


@pytest.mark.usefixtures("audited")
def test_a_sample_that_fails_now_or_no_longer_sets_off_the_alarm(run, monkeypatch):
    run.add("""
    @biofw.extractor(cache=True)
    def moody(image):
        if gain() > 1 and image.any():
            raise biofw.AcquisitionError("no face")
        return image
    """)
    for gain in "21":
        run.follows(lambda gain=gain: monkeypatch.setenv("GAIN", gain), "moody | l1")
        assert "were stale" in run.notes


@pytest.mark.usefixtures("audited")
def test_each_run_audits_a_few_other_samples_without_a_false_alarm(run):
    run.add("biofw.extractor(name='told', cache=True)(lambda image, context: note(context.name) or image)")
    run("told | l1")
    seen = []
    for _ in range(4):
        run("told | l1")
        seen.append(set(run.calls))
        assert "stale" not in run.notes
    assert all(AUDITED_SAMPLES <= len(names) <= AUDITED_SAMPLES + 1 for names in seen)
    assert len(set().union(*seen)) > AUDITED_SAMPLES + 1
