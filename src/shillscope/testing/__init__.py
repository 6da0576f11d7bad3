"""Conformance tests. Inherit one class in a pytest file, and name your component in it."""

from shillscope.testing.attacks import AttackConformance
from shillscope.testing.detectors import DetectorConformance
from shillscope.testing.recommenders import RecommenderConformance

__all__ = ["AttackConformance", "DetectorConformance", "RecommenderConformance"]
