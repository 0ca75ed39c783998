"""Plugin-based biometric evaluation. Names load on first use, so that importing biofw is instant."""

from difflib import get_close_matches
from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from biofw.api.evaluation import evaluate as evaluate
    from biofw.api.inspection import inspect as inspect
    from biofw.api.measurement import measure as measure
    from biofw.api.result import Result as Result
    from biofw.api.result import compare as compare
    from biofw.api.result import load as load
    from biofw.arrays import Array as Array
    from biofw.arrays import Ragged as Ragged
    from biofw.components.boundaries import Channel as Channel
    from biofw.components.boundaries import ListFormat as ListFormat
    from biofw.components.boundaries import Metric as Metric
    from biofw.components.boundaries import RangeImage as RangeImage
    from biofw.components.boundaries import Reader as Reader
    from biofw.components.boundaries import RocCurve as RocCurve
    from biofw.components.boundaries import ScoredTrials as ScoredTrials
    from biofw.components.boundaries import TrialMetric as TrialMetric
    from biofw.components.decorators import extractor as extractor
    from biofw.components.decorators import fuser as fuser
    from biofw.components.decorators import list_format as list_format
    from biofw.components.decorators import matcher as matcher
    from biofw.components.decorators import metric as metric
    from biofw.components.decorators import preprocessor as preprocessor
    from biofw.components.decorators import projector as projector
    from biofw.components.decorators import protocol as protocol
    from biofw.components.decorators import reader as reader
    from biofw.components.decorators import system as system
    from biofw.components.hooks import NamedProtocol as NamedProtocol
    from biofw.components.hooks import NamedSystem as NamedSystem
    from biofw.components.hooks import Reference as Reference
    from biofw.components.hooks import hookimpl as hookimpl
    from biofw.components.interfaces import Cohort as Cohort
    from biofw.components.interfaces import Context as Context
    from biofw.components.interfaces import Extractor as Extractor
    from biofw.components.interfaces import Fuser as Fuser
    from biofw.components.interfaces import Matcher as Matcher
    from biofw.components.interfaces import Preprocessor as Preprocessor
    from biofw.components.interfaces import Projection as Projection
    from biofw.components.interfaces import Projector as Projector
    from biofw.components.interfaces import ScoreTraining as ScoreTraining
    from biofw.components.interfaces import Training as Training
    from biofw.components.pictures import Picture as Picture
    from biofw.components.traits import Traits as Traits
    from biofw.data.bulk import is_score as is_score
    from biofw.data.columns import Columns as Columns
    from biofw.data.labels import class_of as class_of
    from biofw.data.reading import read_file as read_file
    from biofw.data.sheets import Row as Row
    from biofw.data.sheets import Sheet as Sheet
    from biofw.data.sheets import read_sheet as read_sheet
    from biofw.data.tables import Table as Table
    from biofw.errors import AcquisitionError as AcquisitionError
    from biofw.errors import BiofwError as BiofwError
    from biofw.errors import InputError as InputError
    from biofw.errors import PluginError as PluginError
    from biofw.errors import check_limit as check_limit
    from biofw.errors import unknown as unknown
    from biofw.jit import kernel as kernel

__version__ = "0.1.0"

_EXPORTS = {
    "api.evaluation": "evaluate",
    "api.inspection": "inspect",
    "api.measurement": "measure",
    "api.result": "Result compare load",
    "arrays": "Array Ragged",
    "components.boundaries": "Channel ListFormat Metric RangeImage Reader RocCurve ScoredTrials TrialMetric",
    "components.decorators": "extractor fuser list_format matcher metric preprocessor projector protocol "
    "reader system",
    "components.hooks": "NamedProtocol NamedSystem Reference hookimpl",
    "components.interfaces": "Cohort Context Extractor Fuser Matcher Preprocessor Projection Projector "
    "ScoreTraining Training",
    "components.pictures": "Picture",
    "components.traits": "Traits",
    "data.bulk": "is_score",
    "data.columns": "Columns",
    "data.labels": "class_of",
    "data.reading": "read_file",
    "data.sheets": "Row Sheet read_sheet",
    "data.tables": "Table",
    "errors": "AcquisitionError BiofwError InputError PluginError check_limit unknown",
    "jit": "kernel",
}
_MODULE_OF = {name: module for module, names in _EXPORTS.items() for name in names.split()}


def __dir__() -> list[str]:
    return sorted(_MODULE_OF)


if not TYPE_CHECKING:  # hidden, so that type checkers still catch a misspelt name

    def __getattr__(name: str) -> Any:
        if name == "testing":
            return import_module("biofw.testing")
        if name not in _MODULE_OF:
            close = get_close_matches(name, _MODULE_OF, n=1)
            hint = f". Did you mean {close[0]!r}?" if close else ""
            raise AttributeError(f"module 'biofw' has no attribute {name!r}{hint}")
        value = globals()[name] = getattr(import_module(f"biofw.{_MODULE_OF[name]}"), name)
        return value
