"""Surrogate models of simulations, with error bars that hold."""

import importlib
from typing import TYPE_CHECKING, Any

from emulax.errors import FitError, InputError

if TYPE_CHECKING:
    from emulax.exports.export import export
    from emulax.reports.report import figures, report
    from emulax.studies.design import design
    from emulax.studies.inference.infer import infer
    from emulax.studies.loop import loop
    from emulax.studies.optimize import optimize
    from emulax.studies.propagate import propagate
    from emulax.studies.running.run import run
    from emulax.studies.sensitivity import sensitivity
    from emulax.studies.suggest import suggest
    from emulax.studies.tuning.search import tune
    from emulax.surrogate.fit import fit
    from emulax.surrogate.prediction import Interval, Prediction
    from emulax.surrogate.solutions.solve import solve
    from emulax.surrogate.surrogate import Surrogate, load

__all__ = [
    "FitError",
    "InputError",
    "Interval",
    "Prediction",
    "Surrogate",
    "design",
    "export",
    "figures",
    "fit",
    "infer",
    "load",
    "loop",
    "optimize",
    "propagate",
    "report",
    "run",
    "sensitivity",
    "solve",
    "suggest",
    "tune",
]
__version__ = "0.1.0"

# Imported on first use, so that the command line's help does not wait for JAX.
_HOMES = {
    "figures": "reports.report",
    "report": "reports.report",
    "export": "exports.export",
    "design": "studies.design",
    "run": "studies.running.run",
    "suggest": "studies.suggest",
    "loop": "studies.loop",
    "optimize": "studies.optimize",
    "sensitivity": "studies.sensitivity",
    "propagate": "studies.propagate",
    "infer": "studies.inference.infer",
    "fit": "surrogate.fit",
    "Interval": "surrogate.prediction",
    "Prediction": "surrogate.prediction",
    "Surrogate": "surrogate.surrogate",
    "load": "surrogate.surrogate",
    "solve": "surrogate.solutions.solve",
    "tune": "studies.tuning.search",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'emulax' has no attribute {name!r}")
    return getattr(importlib.import_module(f"emulax.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
