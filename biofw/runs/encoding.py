"""The results document as strict JSON."""

import json
import math
import sys
from typing import Any

import numpy as np

from biofw.runs.document import Document


def json_ready(value: Any) -> Any:
    """Return a value with only what JSON can hold: NaN becomes None, and infinity the largest float."""
    if isinstance(value, dict):
        return {key: json_ready(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [json_ready(item) for item in value]
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float) and not math.isfinite(value):
        return None if math.isnan(value) else math.copysign(sys.float_info.max, value)
    return value


def to_json(document: Document) -> str:
    """Return a document as ASCII text, so that it is the same bytes on any terminal and in any file."""
    return json.dumps(json_ready(document), indent=2, allow_nan=False) + "\n"
