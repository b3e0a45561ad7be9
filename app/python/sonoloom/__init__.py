"""Audio data augmentation with bounded memory, on the engine of the Sonoloom workbench."""

try:
    from sonoloom import _native
except ImportError as error:
    if "cannot open shared object file" not in str(error):
        raise
    library = str(error).partition(":")[0]
    raise ImportError(
        f"Sonoloom needs the system library {library}. Install a release's wheel, which carries its libraries. "
        "Or, on Debian or Ubuntu, run: sudo apt-get install libsndfile1-dev libfftw3-dev libopusfile-dev libmpg123-dev "
        "libmp3lame-dev libgsm1-dev libfmt-dev libhwy-dev libyaml-cpp-dev libutf8proc-dev"
    ) from error

from sonoloom._batch import BatchSummary, batch
from sonoloom._chain import Chain
from sonoloom._engines import rescan_sounds
from sonoloom._errors import BudgetError, DeviceError, Error, Rejected, StorageError, UsageError
from sonoloom._evaluate import Evaluation, evaluate
from sonoloom._resources import demo_path, presets
from sonoloom._results import PaddedResult, Result, TimeMap
from sonoloom._survey import FitResult, Intelligibility, fit, intelligibility, survey
from sonoloom._trace import trace
from sonoloom._warnings import ClipWarning, SonoloomWarning, UsageWarning, WarningCount

__version__: str = _native.version
__all__ = [
    "BatchSummary",
    "BudgetError",
    "Chain",
    "ClipWarning",
    "DeviceError",
    "Error",
    "Evaluation",
    "FitResult",
    "Intelligibility",
    "PaddedResult",
    "Rejected",
    "Result",
    "SonoloomWarning",
    "StorageError",
    "TimeMap",
    "UsageError",
    "UsageWarning",
    "WarningCount",
    "batch",
    "demo_path",
    "evaluate",
    "fit",
    "intelligibility",
    "presets",
    "rescan_sounds",
    "survey",
    "trace",
]
