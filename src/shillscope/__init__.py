"""Audit a recommender against fake profiles, find the fake accounts, and clean the file."""

from pkgutil import resolve_name
from typing import Any

from shillscope.core.catalog import ATTACKS, DETECTORS, RECOMMENDERS

_PUBLIC = [
    "core.errors:InputError",
    "ratings.matrix:Ratings",
    "ratings.scale:Scale",
    "ratings.read:read_ratings",
    "ratings.read:read_labels",
    "ratings.sample:sample_ratings",
    "privacy.mask:Mask",
    "detectors.attributes:profile_attributes",
    "experiments.plan:Plan",
    "api.audit:audit",
    "api.audit_result:AuditResult",
    "api.inject:inject",
    "api.scan:scan",
    "api.findings:Findings",
    "api.mask_study:mask_study",
    *(
        f"{catalog.kind}s.{path}"
        for catalog in (RECOMMENDERS, ATTACKS, DETECTORS)
        for path in catalog.entries.values()
    ),
]
_PATHS = {path.partition(":")[2]: path for path in _PUBLIC}
__all__ = sorted(_PATHS)


def __getattr__(name: str) -> Any:
    # Importing on first use keeps NumPy, Polars and Numba out of `--help`.
    if name == "__version__":
        from importlib.metadata import version

        return version("shillscope")
    if name not in _PATHS:
        raise AttributeError(f"module 'shillscope' has no attribute {name!r}")
    return resolve_name(f"shillscope.{_PATHS[name]}")


def __dir__() -> list[str]:
    return __all__
