"""The conformance suite, which authors run on their own components."""

from biofw.testing.suite import Report, assert_conforms, check

__all__ = ["Report", "assert_conforms", "check"]
