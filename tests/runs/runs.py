"""Small runs of seeded scores, with all that a run can hold."""

import io
from dataclasses import replace

import numpy as np
from PIL import Image

from biofw import Result
from biofw.metrics.summary import Outcome
from biofw.runs.assemble import make_record
from biofw.trials.tally import TrialIndex, Trials
from tests.outcomes import run_of, tally_list


def entry(name, separation=2.0, *, protocol="tiny", subjects=None, pairs=False, direction="similarity"):
    """Three probes of each subject against a template of each. The first probe fails."""
    subjects = sorted(subjects or [f"s{number}" for number in range(8)])
    count = len(subjects)
    owner, shot = np.divmod(np.arange(3 * count), 3)
    probes = [f"{subjects[subject]}/{number}.png" for subject, number in zip(owner, shot, strict=True)]
    index = TrialIndex(subjects, probes, owner, shot % 2, subjects, np.arange(count), ["dim", "bright"])
    probe, template = np.divmod(np.arange(3 * count * count), count)
    genuine = owner[probe] == template
    scores = np.random.default_rng(list(name.encode())).normal(separation * genuine).astype(np.float32)
    scores[:count] = np.nan
    trials = Trials(probe, template, scores)
    if pairs:
        trials, genuine = trials.select(slice(None, -1)), genuine[:-1]
    tally = tally_list(
        index, trials, genuine, ranks=not pairs, fold=owner[trials.probe] % 4 if pairs else None
    )
    info = {"protocol": protocol, "name": name, "system": f"{name} | l1", "direction": direction}
    return Outcome(info, tally, scores=trials)


def result(*entries, fingerprints=None, **options):
    protocols = [
        {
            "name": name,
            "description": "Seeded scores.",
            "synthetic": True,
            "unit": "a probe against a subject",
            "fingerprints": fingerprints or {"image": "0123"},
            "notes": [],
        }
        for name in dict.fromkeys(it.info["protocol"] for it in entries)
    ]
    return Result(run_of(entries, protocols, make_record([], 0), fmrs=[0.1], **options))


def full_result():
    picture = io.BytesIO()
    Image.new("L", (2, 2)).save(picture, "PNG")
    ranker = replace(entry("weak", 0.5), ranks_only="it looks at the whole gallery", notes=["A note."])
    pictures = {"tiny": {"../s0/1.png": picture.getvalue()}}
    return result(entry("good", 4), ranker, by="light", pictures=pictures)
