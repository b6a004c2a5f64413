"""Which booster a JSON file holds."""

import json

from cpn_dt.errors import Error
from cpn_dt.model.ensemble import Ensemble
from cpn_dt.readers.boosters.lightgbm import read_lightgbm_dump
from cpn_dt.readers.boosters.xgboost import read_xgboost
from cpn_dt.readers.boosters.xgboost_dump import read_json_dump
from cpn_dt.readers.options import Options


def read_json(data: bytes, options: Options) -> Ensemble:
    try:
        content = json.loads(data)
    except json.JSONDecodeError as error:
        raise Error(f"line {error.lineno}, column {error.colno}: not JSON ({error.msg})") from None
    if isinstance(content, dict) and "learner" in content:
        learner = content["learner"]
        # Only the scikit-learn interface stops at the best iteration when it predicts.
        return read_xgboost(
            learner, options, stops_early="scikit_learn" in learner.get("attributes", {})
        )
    if isinstance(content, dict) and "tree_info" in content:
        return read_lightgbm_dump(content, options)
    if (
        isinstance(content, list)
        and content
        and isinstance(content[0], dict)
        and "nodeid" in content[0]
    ):
        return read_json_dump(content, options)
    raise Error("this JSON is not an XGBoost or LightGBM model; write one with save_model")
