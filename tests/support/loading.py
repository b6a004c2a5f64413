from pathlib import Path

from cpn_dt.readers.options import Options
from cpn_dt.readers.rules import read_rules

ROOT = Path(__file__).parents[2]
MODELS = ROOT / "models"
EXAMPLES = sorted(
    path for path in MODELS.iterdir() if path.suffix in (".rules", ".skops", ".csv", ".dmn")
)


def rules(text):
    return read_rules(text, Options())[0]
