from pathlib import Path

from cpn_dt.readers.options import Options
from cpn_dt.readers.rules import read_rules
from cpn_dt.work import bulk

ROOT = Path(__file__).parents[2]
MODELS = ROOT / "models"
EXAMPLES = sorted(
    path for path in MODELS.iterdir() if path.suffix in (".rules", ".skops", ".csv", ".dmn")
)


def rules(text):
    with bulk():
        return read_rules(text, Options())[0]
