"""Decision trees and rule systems as audited Coloured Petri Nets."""

from cpn_dt import notebook
from cpn_dt.analysis.audit import Report, audit
from cpn_dt.analysis.diff import Diff, diff
from cpn_dt.analysis.realizability import families
from cpn_dt.analysis.realizability.bounds import bounds, certificate
from cpn_dt.analysis.realizability.realize import realize
from cpn_dt.analysis.realizability.unfolding import realizability_tree
from cpn_dt.errors import Error
from cpn_dt.model.ensemble import Ensemble
from cpn_dt.model.module import Model, Module
from cpn_dt.model.tree import Tree
from cpn_dt.net.firing import Firing, Net, build_net
from cpn_dt.readers.load import load, load_all
from cpn_dt.runtime.replay import replay
from cpn_dt.synthesis.build import build_tree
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
    "Tree",
    "__version__",
    "audit",
    "bounds",
    "build_net",
    "build_tree",
    "certificate",
    "diff",
    "families",
    "load",
    "load_all",
    "realizability_tree",
    "realize",
    "replay",
    "save",
]

notebook.attach()
