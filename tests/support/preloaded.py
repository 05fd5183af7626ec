"""Imported by the fork server alone, which can only be told names of modules."""

from tests.support.forked import preload

preload()
