"""The one record of what a plugin declares, and the plugin as a run uses it: a step with its traits."""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, fields, is_dataclass, replace
from functools import cached_property
from typing import Any, Literal

from biofw.components.kinds import Kind
from biofw.components.parameters import literal, values_of

Direction = Literal["distance", "similarity"]
Better = Literal["lower", "higher"]


@dataclass(frozen=True)
class Traits:
    """What biofw must know to call a plugin rightly.

    An author declares a trait as a decorator's keyword or as a class attribute. The last group follows from
    the methods that the class has.
    """

    cache: bool = False
    """Its output depends only on its input, context, parameters, their files, and its own file or package."""
    accepts_holes: bool = False
    """The step takes range images with NaN holes."""
    needs_white: bool = False
    """The step takes grey levels to run from 0 to 255, as a fixed threshold does."""
    rgb: bool | Literal["either"] = False
    """The step takes (height, width, 3). With "either", it gets colour only for a next step that does."""
    variable_length: bool = False
    """The first axis of what it gets varies from sample to sample, and may be 0."""
    strengths: Sequence[float] = ()
    """The preprocessor is a degradation, and `--degrade` gives its first parameter these values."""
    strength_unit: str = ""
    """The unit of that parameter, for tables and plots."""
    suits: Sequence[str] = ()
    """The modalities that it is made for, such as "audio". For a degradation, none stands for "image"."""
    releases_gil: bool = False
    """Several threads may call it at once. It draws nothing from the global random generators."""
    direction: Direction = "similarity"
    """Whether the matcher gives alike samples a low score (a distance) or a high one (a similarity)."""
    gallery_dependent: bool = False
    """The fuser's score depends on the rest of the gallery, which leaves only closed-set ranks valid."""
    suffixes: Sequence[str] = ()
    """The endings of the names of the files that the reader or the format reads."""
    recognises: Callable[[Any], bool] | None = None
    """Tells whether a file is its own: from the first bytes for a reader, and from the path for a format."""
    modality: str = ""
    """What the reader's samples are, if they are no pictures, such as "audio". It chooses the baselines."""
    precedence: int = 0
    """Where a folder holds several readers' files, only those of the highest precedence are samples."""
    scores: bool = True
    """The format's lists may hold scores. If not, `biofw metrics` never asks it to recognise a file."""
    samples: bool = True
    """The format's lists may hold samples or pairs. If not, only `biofw metrics` asks it."""
    decodes: bool = False
    """The format returns its files as a `Sheet`, whose layout is then found as that of a text file is."""
    default_for: Sequence[str] = ()
    """It reads a file of "scores", or of "genuine" or "impostor" scores, that nothing else reads."""
    writes: str = ""
    """How the names of the format's exported score files end, if it has `write_list(tables, file)`."""
    better: Better = "lower"
    """Which values of the metric are the better ones."""
    label: str = ""
    """What tables call the metric. By default, its name."""
    unit: str = ""
    """The metric's unit. With "%", it is a fraction from 0 to 1, which tables show as a percentage."""
    limits: tuple[float | None, float | None] = (None, None)
    """The least and the greatest value that the metric can have, where it has one."""
    pointwise: bool = False
    """The per-trial metric's value for a trial depends on that trial alone, so trials can come in parts."""
    thresholds: Sequence[float] = ()
    """The scores at which the metric reads the ROC, which is then exact there."""

    batch: bool = False
    """It has `extract_batch`."""
    on_device: bool = False
    """It holds a GPU or the like: it says so, or else its parameter `device` is other than "cpu"."""
    takes: frozenset[str] = frozenset()
    """The optional arguments, such as `context`, that it asks for with a sample or a file."""
    learns: bool = False
    """It has `fit`, and its `needs_training` is not False."""
    enrols: bool = False
    """It has `enrol`."""
    compares_pairs: bool = False
    """It has `compare_pairs`."""
    compares_listed: bool = False
    """It has `compare_listed`."""
    cohort_sides: tuple[str, ...] = ()
    """Holds "gallery" if it has `gallery_statistics`, and "probe" if it has `probe_statistics`."""
    per_trial: bool = False
    """It has `measure_trials`."""
    per_probe: bool = False
    """It has `measure_ranks`."""
    looks_up: bool = False
    """It has `look_up`, so as a system's first step it needs only the samples' names."""
    cache_key: Callable[[], object] | None = None
    """Its method `cache_key`, which returns whatever else its output depends on."""
    draw: Callable[..., Any] | None = None
    """Its method `draw(axes, array)`, by which `biofw inspect` shows what the reader or the step gave."""
    companions: Callable[..., Any] | None = None
    """Its method `companions`, which lists the further files that a sample's file refers to."""


_OF_A_STEP = ("cache", "accepts_holes", "needs_white", "rgb", "variable_length", "suits")

DECLARABLE: dict[Kind, tuple[str, ...]] = {
    "preprocessor": (*_OF_A_STEP, "strengths", "strength_unit"),
    "extractor": (*_OF_A_STEP, "batch"),
    "projector": ("cache", "variable_length", "releases_gil"),
    "matcher": ("direction", "batch", "variable_length", "releases_gil", "suits"),
    "fuser": ("gallery_dependent", "releases_gil"),
    "reader": ("suffixes", "recognises", "cache", "modality", "precedence"),
    "format": ("suffixes", "recognises", "scores", "samples", "decodes", "default_for", "writes"),
    "metric": ("better", "label", "unit", "limits", "thresholds", "per_trial", "pointwise", "per_probe"),
}

OPTIONAL_ARGUMENTS: dict[Kind, frozenset[str]] = {
    "preprocessor": frozenset({"context"}),
    "extractor": frozenset({"context"}),
    "reader": frozenset({"content", "channel"}),
    "format": frozenset({"sheet", "readers", "holds"}),
}


def traits_of(plugin: object, kind: Kind) -> Traits:
    """Read the traits of a plugin: an instance, or the object that its `fit` returned."""

    def method(name: str) -> Any:
        return found if callable(found := getattr(plugin, name, None)) else None

    # These are likely names for a parameter too, and a field is a parameter.
    own_fields = {field.name for field in fields(plugin)} if is_dataclass(plugin) else set()
    parameters = own_fields & {"cache", "label", "unit", "strengths", "rgb", "limits", "thresholds"}
    parameters |= own_fields & {"suits", "modality"}
    declarable = [name for name in DECLARABLE[kind] if name not in parameters]
    declared = {name: getattr(plugin, name) for name in declarable if hasattr(plugin, name)}
    names = ["preprocess", "extract", "read", "read_list"]
    arguments = [one for name in names if method(name) for one in inspect.signature(method(name)).parameters]
    found = {
        "cache": declared.get("cache") is True and _declares_cache_itself(type(plugin)),
        "suffixes": tuple(suffix.lower() for suffix in declared.get("suffixes", ())),
        "suits": (suits,) if isinstance(suits := declared.get("suits", ()), str) else tuple(suits),
        "batch": bool(method("extract_batch")),
        "on_device": bool(
            getattr(plugin, "on_device", str(getattr(plugin, "device", None) or "cpu") != "cpu")
        ),
        "takes": OPTIONAL_ARGUMENTS.get(kind, frozenset()).intersection(arguments),
        "learns": bool(method("fit") and getattr(plugin, "needs_training", True)),
        "looks_up": bool(method("look_up")),
        "enrols": bool(method("enrol")),
        "compares_pairs": bool(method("compare_pairs")),
        "compares_listed": bool(method("compare_listed")),
        "cohort_sides": tuple(side for side in ("gallery", "probe") if method(f"{side}_statistics")),
        "per_trial": bool(method("measure_trials")),
        "per_probe": bool(method("measure_ranks")),
        "cache_key": method("cache_key"),
        "draw": method("draw"),
        "companions": method("companions"),
    }
    return Traits(**declared | found)


def _declares_cache_itself(cls: type) -> bool:
    """A class from another package cannot vouch for what its subclass reads."""
    declarer = next((base for base in cls.__mro__ if "cache" in vars(base)), cls)
    return declarer.__module__.partition(".")[0] == cls.__module__.partition(".")[0]


@dataclass(frozen=True)
class Step:
    """A plugin with its parameters. It prints as the call that builds it, and compares as it prints."""

    name: str
    kind: Kind
    component: Any = field(compare=False)
    """The instance of the plugin's class."""
    arguments: tuple[str, ...] = field(init=False)

    def __post_init__(self) -> None:
        # A default that no line can spell, such as a function, cannot have been changed by one either.
        values = {key: literal(value) for key, value in values_of(self.component).items()}
        object.__setattr__(self, "arguments", tuple(f"{key}={text}" for key, text in values.items() if text))

    def __str__(self) -> str:
        return f"{self.name}({', '.join(self.arguments)})" if self.arguments else self.name

    @cached_property
    def traits(self) -> Traits:
        """What the plugin declares."""
        return traits_of(self.component, self.kind)


@dataclass(frozen=True, eq=False)
class Fitted:
    """A step, and the object to call for it: what its `fit` returned, or else its own component."""

    step: Step
    component: Any

    @property
    def learnt(self) -> bool:
        """Whether the object came from a fit."""
        return self.component is not self.step.component

    @cached_property
    def traits(self) -> Traits:
        """What the step declares, with the optional methods of the object that is called."""
        own = traits_of(self.component, self.step.kind)
        methods = ("enrols", "compares_pairs", "compares_listed", "cohort_sides", "releases_gil")
        return replace(self.step.traits, **{name: getattr(own, name) for name in methods})
