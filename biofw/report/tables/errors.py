"""The tables of the worst errors, and of the labels that those make doubtful."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from biofw.metrics.catalogue import threshold_text
from biofw.metrics.estimates import Mistake
from biofw.report.suspects import Suspects, errors_of, suspects
from biofw.report.tables.cells import Cell, Column, ReportTable, number_column, text_column, text_columns
from biofw.runs.document import SystemResult
from biofw.trials.tally import WORST_ERRORS

_MARGIN = (
    "The margin is how much better a sample matches another subject than its own, in standard deviations of "
    "impostor scores, as a mean over the systems."
)


def picture_key(sample: str, channel: str | None) -> str:
    """Return the name of a sample's picture among a run's. Older runs name no channel."""
    return f"{sample} ({channel})" if channel else sample


def mistakes(system: SystemResult) -> tuple[str, list[ReportTable]]:
    """Return a sentence that states a system's threshold, and the tables of its worst errors there."""
    errors, quantity = errors_of(system), system["direction"].capitalize()
    if errors.threshold is None:
        titles = "Most alike impostor trials", "Least alike genuine trials"
        said = "There is no threshold, so these trials need not be errors."
    else:
        titles = "Worst false matches", "Worst misses"
        rule = "distance ≤" if system["direction"] == "distance" else "score ≥"
        said = f"At {errors.rule}, a trial is accepted if its {rule} {threshold_text(errors.threshold)}."
        absent = ["false match"] * (not errors.false_matches) + ["miss"] * (not errors.misses)
        said += f" There is no {' and no '.join(absent)}." if absent else ""
    tables = []
    for is_miss, trials in enumerate([errors.false_matches, errors.misses]):
        if trials:
            probe, template = _sample_columns(trials)
            subject = text_column("Its subject", [it["probe_subject"] for it in trials])
            other = text_column("Its subject", [it["template_subject"] for it in trials])
            columns = (
                [probe, template, replace(subject, title="Subject")]
                if is_miss
                else [probe, subject, template, other]
            )
            columns.append(number_column(quantity, [it["score"] for it in trials], ".6g"))
            tables.append(ReportTable("mistakes", titles[is_miss], columns))
    return said, tables


def _sample_columns(trials: Sequence[Mistake]) -> list[Column]:
    """Return the probes and the gallery samples, which name their channels if there are several."""
    probes, gallery = [], []
    for trial in trials:
        compared = trial.get("compared", [])
        probes.append([(it["probe"], it["probe_channel"]) for it in compared] or [(trial["probe"], "")])
        gallery.append(
            [(it["template"], it["template_channel"]) for it in compared] or [(trial["template"], "")]
        )
    several = len({channel for samples in probes + gallery for _, channel in samples}) > 1

    def cell(samples: list[tuple[str, str]]) -> Cell:
        keys = {picture_key(name, channel): name for name, channel in samples}
        return Cell(", ".join(keys if several else keys.values()), pictures=[*keys])

    sides = {"Probe": probes, "Gallery": gallery}
    return [Column(title, [*map(cell, side)], numeric=False) for title, side in sides.items()]


def suspect_labels(systems: Sequence[SystemResult]) -> Iterator[ReportTable]:
    """Yield the table of the samples whose labels are in doubt, and that of the pairs of subjects."""
    samples, pairs = suspects(systems)
    if samples:
        cells = [_pictured(name, it.channel) for (name, _), it in samples.items()]
        columns = [Column("Sample", cells, numeric=False), text_column("Labelled", [it for _, it in samples])]
        strays = [max(it.strays, key=lambda stray: stray["margin"], default=None) for it in samples.values()]
        if any(strays):
            cells = [_pictured(it["nearest"], it["nearest_channel"]) if it else Cell("") for it in strays]
            columns.append(Column("More like", cells, numeric=False))
            columns.append(text_column("Its subject", [it["nearest_subject"] if it else "" for it in strays]))
        notes = [_MARGIN] * any(strays)
        notes.append(f"Errors are those among each system's {WORST_ERRORS} worst false matches and misses.")
        notes.append("A poor sample or a look-alike is listed too, so look before you change a label.")
        yield ReportTable(
            "suspects", "Suspect samples", [*columns, *_evidence(samples, len(systems) > 1)], notes
        )
    if pairs:
        columns = [*text_columns(("Subject", "Other"), pairs), *_evidence(pairs, len(systems) > 1)]
        note = "These are taken for each other, as after a swap, or with one person under two names."
        yield ReportTable("suspect-pairs", "Suspect pairs of subjects", columns, [note])


def _pictured(sample: str, channel: str | None) -> Cell:
    return Cell(sample, pictures=[picture_key(sample, channel)])


def _evidence(found: Suspects, several: bool) -> list[Column]:
    margins = [round(suspect.margin, 6) for suspect in found.values()]
    return [
        *[number_column("Margin", margins, [f"{it:.2f}" if it else "" for it in margins])] * any(margins),
        number_column("Errors", [len(suspect.trials) for suspect in found.values()]),
        *[number_column("Systems", [len(suspect.systems) for suspect in found.values()])] * several,
    ]
