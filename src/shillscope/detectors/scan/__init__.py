"""The default scan. docs/detection.md tells how its parts fit together."""

from shillscope.detectors.scan.detector import Scan

__all__ = ["Scan"]
