"""Simulation studies and their runner."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from itemsense.studies.desi import replicate_desi
    from itemsense.studies.dif import replicate_dif
    from itemsense.studies.drift import replicate_drift
    from itemsense.studies.power import power_study
    from itemsense.studies.runner import run_study
    from itemsense.studies.sensitivity import replicate_sensitivity

__all__ = [
    "power_study",
    "replicate_desi",
    "replicate_dif",
    "replicate_drift",
    "replicate_sensitivity",
    "run_study",
]

# Imported when first used, so that a worker loads only what its study needs.
_HOMES = {
    "power_study": "power",
    "replicate_desi": "desi",
    "replicate_dif": "dif",
    "replicate_drift": "drift",
    "replicate_sensitivity": "sensitivity",
    "run_study": "runner",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
