"""The conformance suite, which authors run on their own components."""

from biofw.testing.check_report import Report
from biofw.testing.suite import assert_conforms, check

__all__ = ["Report", "assert_conforms", "check"]
