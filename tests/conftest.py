import pytest
from hypothesis import settings

from cpn_dt.space import boxes, overlaps, shadows, split

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(params=["as shipped", "little splitting", "hulls"])
def strategy(request, monkeypatch):
    """Sends small systems down the paths that otherwise only large or hard ones take."""
    if request.param != "as shipped":
        monkeypatch.setattr(split, "COSTLY_CUTS", 0)
        monkeypatch.setattr(overlaps, "_FEW", 1)
    if request.param == "hulls":
        monkeypatch.setattr(boxes, "MOST_BOXES", 1)
        monkeypatch.setattr(shadows, "_STEPS", 1)


@pytest.fixture
def file(tmp_path):
    """Writes a file, and gives its path."""

    def write(name, content):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write
