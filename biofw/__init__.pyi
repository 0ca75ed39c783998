from . import testing as testing
from .api.evaluation import evaluate as evaluate
from .api.inspection import inspect as inspect
from .api.measurement import measure as measure
from .api.planning import StudyPlan as StudyPlan, plan as plan
from .api.result import Result as Result, compare as compare, load as load
from .api.retrieval import measure_ranks as measure_ranks
from .arrays import Array as Array, Ragged as Ragged
from .components.boundaries import (
    Channel as Channel,
    ListFormat as ListFormat,
    Metric as Metric,
    Picture as Picture,
    RangeImage as RangeImage,
    RankMetric as RankMetric,
    Reader as Reader,
    RocCurve as RocCurve,
    ScoredTrials as ScoredTrials,
    TrialMetric as TrialMetric,
)
from .components.decorators import (
    extractor as extractor,
    fuser as fuser,
    list_format as list_format,
    matcher as matcher,
    metric as metric,
    network as network,
    preprocessor as preprocessor,
    projector as projector,
    protocol as protocol,
    reader as reader,
    system as system,
)
from .components.hooks import (
    NamedProtocol as NamedProtocol,
    NamedSystem as NamedSystem,
    Reference as Reference,
    hookimpl as hookimpl,
)
from .components.interfaces import (
    Cohort as Cohort,
    Context as Context,
    Extractor as Extractor,
    Fuser as Fuser,
    Matcher as Matcher,
    Preprocessor as Preprocessor,
    Projection as Projection,
    Projector as Projector,
    ScoreTraining as ScoreTraining,
    Training as Training,
)
from .components.traits import Traits as Traits
from .data.columns import (
    Columns as Columns,
    are_fractions as are_fractions,
    class_of as class_of,
    has_meaning as has_meaning,
    is_score as is_score,
)
from .data.formats import Holds as Holds
from .data.matrices import ScoreMatrix as ScoreMatrix
from .data.patterns import Pattern as Pattern
from .data.reading import Readers as Readers, read_file as read_file
from .data.readings import several_readings as several_readings
from .data.sheets import Row as Row, Sheet as Sheet, read_sheet as read_sheet
from .data.tables import Table as Table
from .data.text import Names as Names, natural_key as natural_key, normalise as normalise, tidy as tidy
from .errors import (
    AcquisitionError as AcquisitionError,
    BiofwError as BiofwError,
    InputError as InputError,
    PluginError as PluginError,
    RegressionError as RegressionError,
    bullets as bullets,
    check_limit as check_limit,
    counted as counted,
    some as some,
    unknown as unknown,
)
from .jit import kernel as kernel
from .metrics.rates import eer as eer
from .trials.classes import linked_groups as linked_groups

__version__: str
