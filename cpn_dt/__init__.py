"""Decision trees and rule systems as audited Coloured Petri Nets."""

from cpn_dt.analysis.audit import Report, audit
from cpn_dt.analysis.diff import Diff, diff
from cpn_dt.errors import Error
from cpn_dt.model.ensemble import Ensemble
from cpn_dt.model.module import Model, Module
from cpn_dt.net.firing import Firing, Net, build_net
from cpn_dt.readers.load import load, load_all
from cpn_dt.version import __version__
from cpn_dt.writers.save import save

__all__ = [
    "Diff",
    "Ensemble",
    "Error",
    "Firing",
    "Model",
    "Module",
    "Net",
    "Report",
    "__version__",
    "audit",
    "build_net",
    "diff",
    "load",
    "load_all",
    "save",
]
