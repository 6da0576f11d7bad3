"""One file for each library whose models can be audited as they are."""

from shillscope.recommenders.adapters.arrays import ArrayAdapter
from shillscope.recommenders.adapters.base import Adapter
from shillscope.recommenders.adapters.cornac import CornacAdapter
from shillscope.recommenders.adapters.frames import FrameAdapter
from shillscope.recommenders.adapters.implicit import ImplicitAdapter
from shillscope.recommenders.adapters.lenskit import LensKitAdapter
from shillscope.recommenders.adapters.surprise import SurpriseAdapter

_BY_PACKAGE: dict[str, type[Adapter]] = {
    "surprise": SurpriseAdapter,
    "implicit": ImplicitAdapter,
    "lenskit": LensKitAdapter,
    "cornac": CornacAdapter,
}


def adapter_for(model: object) -> type[Adapter]:
    """By the model's `takes_arrays`, or else the package of its class or of a base class."""
    if getattr(model, "takes_arrays", False):
        return ArrayAdapter
    packages = (kind.__module__.partition(".")[0] for kind in type(model).__mro__)
    return next((_BY_PACKAGE[name] for name in packages if name in _BY_PACKAGE), FrameAdapter)
