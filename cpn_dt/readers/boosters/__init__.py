"""XGBoost and LightGBM, as objects and as saved files. Neither library is imported."""
