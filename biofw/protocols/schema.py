"""The protocol file: its keys, and how it is read. docs/protocols.md describes each key."""

import re
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, field

from biofw.errors import InputError, unknown

FORMAT = 1
MAX_FILE_BYTES = 4_000_000
MAX_REPEATS = 1000

_TOP_KEYS = ("description", "credit", "needs", "notes", "systems", "metrics", "far", "allow", "synthetic")

Count = Annotated[int, Meta(ge=0)]
ColumnNames = str | list[str] | dict[str, str]
Value = str | float
TemplateRule = Literal["best_score", "mean_score", "mean_feature"]


class Section(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """A table of a protocol file, in which an unknown key is an error."""


class Condition(Section, frozen=True):
    """A test of one column that is more than a list of values."""

    excluded: Value | list[Value] = field(default_factory=list, name="not")
    above: float | None = None
    below: float | None = None
    at_least: float | None = None
    at_most: float | None = None


Clause = dict[str, Value | list[Value] | Condition]
Filter = Clause | list[Clause]
"""A row passes a clause if it meets the condition on every column, and a list if it passes any clause."""


class StackFile(Section, frozen=True):
    """A stack, with whatever its file leaves in doubt."""

    file: str
    arrays: str | None = None
    labels: str | None = None
    shape: Annotated[list[Annotated[int, Meta(ge=1)]], Meta(min_length=1, max_length=3)] | None = None
    axis: Literal["first", "last"] | None = None


class Join(Section, frozen=True):
    """A table whose columns are added to a list, with the names of its own if they need saying."""

    file: str
    columns: ColumnNames | None = None


class ListSection(Section, frozen=True):
    """The keys that say how a list is read."""

    format: str | None = None
    columns: ColumnNames | None = None
    pattern: str | None = None
    join: list[str | Join] | str | Join = []


class SampleSource(ListSection, frozen=True):
    """`[samples]` says where the samples are listed."""

    manifest: str | None = None
    folder: str | None = None
    stack: str | StackFile | None = None
    bob: str | None = None
    generated: str | None = None
    channel: str | None = None

    def __post_init__(self) -> None:
        sources = (self.manifest, self.folder, self.stack, self.bob, self.generated)
        if sum(source is not None for source in sources) != 1:
            raise ValueError("Give exactly one of manifest, folder, stack and bob")
        if self.pattern is not None and self.folder is None and self.manifest is None:
            raise ValueError("A pattern needs a folder or a manifest")
        if (self.format or self.columns) and self.manifest is None:
            raise ValueError("A format, or columns, need a manifest")
        if self.channel is not None and self.folder is None and self.stack is None:
            raise ValueError("Only a folder or a stack takes a channel")


class ChannelSection(Section, frozen=True):
    """`[channels.NAME]` says how one channel is read."""

    kind: Literal["image", "range", "array"] | None = None
    white: Annotated[float, Meta(gt=0)] | None = None
    reader: str | None = None
    hole: float | Literal["none"] = 0
    nearer: Literal["larger", "smaller"] = "larger"
    stack: str | StackFile | None = None
    prepare: str | None = None
    modality: str | None = None
    columns: Annotated[list[str], Meta(min_length=1)] | None = None


class RoleFilters(Section, frozen=True):
    """`[roles]` chooses the rows of each role."""

    train: Filter | None = None
    gallery: Filter | None = None
    probe: Filter | None = None
    impostor: Filter | None = None


class SetFilters(Section, frozen=True):
    """`[sets]` chooses the rows of the development and the evaluation set."""

    development: Filter
    evaluation: Filter | None = None


class Folds(Section, frozen=True):
    """`[folds]` names the column that divides the rows into folds."""

    column: str


class Splits(Section, frozen=True):
    """`[splits]` asks for random splits of the subjects."""

    test_subjects: Annotated[int, Meta(ge=2)]
    repeats: Annotated[int, Meta(ge=1, le=MAX_REPEATS)] = 1
    unenrolled_subjects: Count = 0

    def __post_init__(self) -> None:
        if self.unenrolled_subjects >= self.test_subjects:
            raise ValueError("unenrolled_subjects must be fewer than test_subjects")


class TrialsSection(ListSection, frozen=True):
    """`[trials]` says what is compared, if not every probe with the whole gallery."""

    all_pairs: bool = False
    pairs: str | list[str] | None = None
    development_pairs: str | None = None
    exclude_same: str | None = None

    def __post_init__(self) -> None:
        if self.all_pairs and self.pairs is not None:
            raise ValueError("Give all_pairs or pairs, not both")
        if self.development_pairs is not None and self.pairs is None:
            raise ValueError("development_pairs needs pairs")


class Grouping(Section, frozen=True):
    """`[templates]` says which samples form a template, and how it is scored."""

    gallery: str | None = None
    probe: str | None = None
    rule: TemplateRule = "best_score"
    unit_length: Literal["samples", "templates", "both"] | None = None
    medium: str | None = None
    weight: str | None = None

    def __post_init__(self) -> None:
        if self.rule != "mean_feature" and (self.unit_length or self.medium or self.weight):
            raise ValueError('unit_length, medium and weight need rule = "mean_feature"')


class Expected(Section, frozen=True):
    """`[expect]` gives the columns and counts that the data must have."""

    columns: list[str] = []
    samples: Count | None = None
    subjects: Count | None = None
    train: Count | None = None
    gallery: Count | None = None
    probes: Count | None = None
    gallery_per_subject: Count | None = None
    probes_per_subject: Count | None = None
    folds: Count | None = None
    pairs: Count | None = None


class RemoteFile(Section, frozen=True):
    """One file to download."""

    name: Annotated[str, Meta(pattern=r"\A\w[\w.+-]*\Z")]
    url: Annotated[str, Meta(pattern=r"\Ahttps?://")]
    sha256: Annotated[str, Meta(pattern=r"\A[0-9a-f]{64}\Z")]


class Download(Section, frozen=True):
    """`[download]` gives a public set's terms and files."""

    terms: str
    files: Annotated[list[RemoteFile], Meta(min_length=1)]


class Spec(Section, frozen=True):
    """All the settings of a protocol file."""

    format: int = FORMAT
    description: str = ""
    credit: str = ""
    needs: str = ""
    notes: list[str] = []
    systems: list[str] = []
    metrics: list[str] = []
    far: list[Annotated[float, Meta(gt=0, lt=1)]] = []
    allow: list[Literal["enrolled_probes", "trained_subjects"]] = []
    synthetic: bool = False
    samples: SampleSource | None = None
    columns: dict[str, dict[str, Filter]] = {}
    channels: dict[str, ChannelSection] = {}
    roles: RoleFilters | None = None
    sets: SetFilters | None = None
    folds: Folds | None = None
    splits: Splits | None = None
    trials: TrialsSection = TrialsSection()
    templates: Grouping = Grouping()
    expect: Expected = Expected()
    download: Download | None = None

    def __post_init__(self) -> None:
        if self.folds and self.splits:
            raise ValueError("Give [folds] or [splits], not both")
        if self.trials.pairs is not None and self.samples and self.samples.bob is not None:
            raise ValueError("A bob.bio protocol lists its pairs in for_matching.csv, so leave out pairs")


def read_spec(settings: Path | Mapping[str, Any], name: str = "") -> Spec:
    """Return the settings in a protocol file, or in a mapping with its keys that is called `name`."""
    document = _read_toml(settings) if isinstance(settings, Path) else {"format": FORMAT, **settings}
    name = settings.name if isinstance(settings, Path) else f"The protocol {name}"
    if "format" not in document:
        raise InputError(f"{name} is not a biofw protocol: it must begin with the line format = {FORMAT}")
    if document["format"] != FORMAT:
        raise InputError(f"{name} has format {document['format']!r}, and this biofw reads format {FORMAT}.")
    try:
        spec = msgspec.convert(document, Spec)
    except msgspec.ValidationError as error:
        raise InputError(f"{name}: {_explain(str(error))}") from None
    if spec.samples is None and spec.trials.pairs is None:
        raise InputError(f"{name} needs a [samples] table that names a manifest, a folder or a stack.")
    if spec.samples and spec.samples.folder is not None and spec.samples.pattern is None:
        samples = msgspec.structs.replace(spec.samples, pattern="{subject}/**")  # as format 1 defines it
        return msgspec.structs.replace(spec, samples=samples)
    return spec


def with_implied(spec: Spec, implied: Mapping[str, Any]) -> Spec:
    """Return the settings, with those that a list format implies for the keys that they leave out."""
    try:
        given = msgspec.convert(implied, Spec)
    except msgspec.ValidationError as error:
        raise InputError(f"The settings of the list format: {_explain(str(error))}") from None
    unset = [key for key in implied if getattr(spec, key) == getattr(Spec(), key)]
    return msgspec.structs.replace(spec, **{key: getattr(given, key) for key in unset})


def _read_toml(path: Path) -> dict[str, Any]:
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise InputError(f"it is larger than the limit of {MAX_FILE_BYTES:,} bytes")
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except UnicodeError:
        raise InputError(f"Cannot read {path}: a TOML file must be saved as UTF-8.") from None
    except (OSError, ValueError, RecursionError) as error:
        escapes = "hex value" in str(error) or "Unescaped" in str(error)
        hint = ". Put a path with backslashes in single quotes." if escapes else ""
        raise InputError(f"Cannot read {path} as TOML: {error}{hint}") from None


def _explain(message: str) -> str:
    """msgspec's message in the words of TOML, with a suggestion for an unknown key or value."""
    problem, _, place = message.removesuffix("`").partition(" - at `$.")
    where = f" (in {place})" if place else ""
    if found := re.fullmatch(r"Object contains unknown field `(.*?)`?", problem, re.DOTALL):
        if place and found[1] in _TOP_KEYS:
            return f"{found[1]!r} must stand above the first [table]{where}"
        return f"{unknown('key', found[1], _choices(place))}{where}"
    if found := re.fullmatch(r"Invalid enum value '(.*)'", problem):
        return f"{unknown('value', found[1], _choices(place))}{where}"
    problem = problem.replace("Object missing required field", "Missing key").replace("object", "table")
    return f"{problem.replace(' | null', '')}{where}"


def _choices(place: str) -> list[str]:
    """The keys or values that are allowed at a place such as `channels[...].kind`."""
    kinds = msgspec.inspect

    def members(kind: Any) -> tuple[Any, ...]:
        return kind.types if isinstance(kind, kinds.UnionType) else (kind,)

    found = members(kinds.type_info(Spec))
    for step in re.findall(r"\[.*?\]|\w+", place):
        if step.startswith("["):
            inner = [getattr(kind, "value_type" if step == "[...]" else "item_type", None) for kind in found]
        else:
            known = (key for kind in found for key in getattr(kind, "fields", ()))
            inner = [key.type for key in known if key.encode_name == step]
        found = tuple(member for kind in inner for member in members(kind))
    keys = [key.encode_name for kind in found for key in getattr(kind, "fields", ())]
    return keys + [value for kind in found for value in getattr(kind, "values", ())]
