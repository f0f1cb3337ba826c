"""Small, useful models from data that nobody labelled."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from sparring.errors import SparringError

if TYPE_CHECKING:
    from sparring import text, views
    from sparring.analysis.spectrum import spectrum
    from sparring.api.checking import check
    from sparring.api.classifying import evaluate, predict
    from sparring.api.comparing import compare
    from sparring.api.demo import demo
    from sparring.api.distilling import distill
    from sparring.api.embedding import embed
    from sparring.api.exporting import export
    from sparring.api.models import load
    from sparring.api.probing import probe
    from sparring.api.reporting import report
    from sparring.api.resuming import resume
    from sparring.api.similarity import cka
    from sparring.api.training import pretrain, train
    from sparring.estimator import Embedder
    from sparring.model import Model
    from sparring.views.levels import LevelViewmaker
    from sparring.views.viewmaker import Viewmaker

__all__ = [
    "Embedder",
    "LevelViewmaker",
    "Model",
    "SparringError",
    "Viewmaker",
    "check",
    "cka",
    "compare",
    "demo",
    "distill",
    "embed",
    "evaluate",
    "export",
    "load",
    "predict",
    "pretrain",
    "probe",
    "report",
    "resume",
    "spectrum",
    "text",
    "train",
    "views",
]

# Imported on first use, so that `sparring --help` does not wait for torch.
_MODULES = {
    "api.checking": ("check",),
    "api.classifying": ("evaluate", "predict"),
    "api.demo": ("demo",),
    "api.distilling": ("distill",),
    "api.embedding": ("embed",),
    "api.models": ("load",),
    "api.probing": ("probe",),
    "api.resuming": ("resume",),
    "api.training": ("pretrain", "train"),
    "analysis.spectrum": ("spectrum",),
    "api.comparing": ("compare",),
    "api.reporting": ("report",),
    "api.similarity": ("cka",),
    "api.exporting": ("export",),
    "estimator": ("Embedder",),
    "model": ("Model",),
    "views.levels": ("LevelViewmaker",),
    "views.viewmaker": ("Viewmaker",),
}


def __getattr__(name: str) -> Any:
    if name in ("text", "views"):
        return import_module(f"sparring.{name}")
    for module, names in _MODULES.items():
        if name in names:
            return getattr(import_module(f"sparring.{module}"), name)
    raise AttributeError(f"module 'sparring' has no attribute '{name}'")


def __dir__() -> list[str]:
    return __all__
