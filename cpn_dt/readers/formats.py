"""Which reader takes a file. Each is imported only when its format is met."""

from collections.abc import Callable
from typing import BinaryIO

from cpn_dt.errors import Error
from cpn_dt.files import decode
from cpn_dt.model.module import Model
from cpn_dt.readers.options import Options

Reader = Callable[[BinaryIO, Options], list[Model]]


def reader_for(suffix: str) -> Reader:
    if suffix not in _READERS:
        named = f"{suffix} files" if suffix else "files without an extension"
        way_out = _WAYS_OUT.get(suffix, f"the extensions read are {' '.join(_READERS)}")
        raise Error(f"{named} are not read; {way_out}")
    return _READERS[suffix]


def _rules(stream: BinaryIO, options: Options) -> list[Model]:
    from cpn_dt.readers.rules import read_rules

    return read_rules(decode(stream.read())[0], options)


def _skops(stream: BinaryIO, options: Options) -> list[Model]:
    from cpn_dt.readers.estimators import read_estimator
    from cpn_dt.readers.skops_file import stored_estimator

    return [read_estimator(stored_estimator(stream), options)]


def _pickle(stream: BinaryIO, options: Options) -> list[Model]:
    from cpn_dt.readers.estimators import read_estimator

    if not options.trust_pickle:
        raise Error(
            "loading a pickle runs whatever code is in it; if you trust this one pass "
            "--trust-pickle (trust_pickle=True), or save the model with skops.io.dump"
        )
    try:
        import joblib

        estimator = joblib.load(stream)
    except ImportError as error:
        package = "scikit-learn" if error.name in ("sklearn", "joblib") else error.name
        raise Error(f"loading this pickle needs a package; run: pip install {package}") from None
    except Exception as error:
        raise Error(f"the pickle does not load ({error!r}); save the model again") from None
    return [read_estimator(estimator, options)]


_READERS: dict[str, Reader] = {
    ".rules": _rules,
    ".skops": _skops,
    **dict.fromkeys((".pkl", ".pickle", ".joblib"), _pickle),
}
_WAYS_OUT = {
    ".onnx": "save the model as PMML or with skops",
    ".ubj": "save the XGBoost model under a name that ends in .json",
    ".dot": "a drawing holds rounded bounds; save the model with skops or as PMML",
    ".drl": "save the rules as a DMN table",
    **dict.fromkeys((".rds", ".rdata"), "save the model as PMML"),
}
