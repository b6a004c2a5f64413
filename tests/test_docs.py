"""The examples in the README and the docs run, and print what they show."""

import doctest
import re
import shlex
import shutil

import pytest
from typer.testing import CliRunner

import cpn_dt
from cpn_dt.cli.main import app
from tests.support.loading import MODELS, ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(*languages):
    return [
        pytest.param(found, id=f"{page.name} {language}")
        for page in PAGES
        for language in languages
        if (found := re.findall(rf"```{language}\n(.*?)```", page.read_text("utf-8"), re.DOTALL))
    ]


@pytest.fixture(autouse=True)
def beside_the_models(tmp_path, monkeypatch):
    shutil.copytree(MODELS, tmp_path / "models")
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("examples", blocks("console"))
def test_commands(examples):
    for example in examples:
        command, _, shown = example.partition("\n")
        printed = CliRunner().invoke(app, shlex.split(command)[2:]).output
        assert printed.replace("\\", "/") == shown


@pytest.mark.parametrize("examples", blocks("pycon"))
def test_python(examples):
    parsed = doctest.DocTestParser().get_doctest("\n".join(examples), {}, "page", None, 0)
    result = doctest.DocTestRunner().run(parsed)
    assert result.attempted and not result.failed


@pytest.mark.parametrize("examples", blocks("rules", "csv"))
def test_models(examples, request, file):
    for example in examples:
        assert cpn_dt.load(file("example." + request.node.callspec.id.split()[1], example)).rules


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    for target, _, anchor in (
        link.partition("#") for link in re.findall(r"\]\(([^)]*)\)", page.read_text("utf-8"))
    ):
        headings = re.findall(r"(?m)^#+ (.*)", (page.parent / target).read_text("utf-8"))
        assert not anchor or anchor in [heading.lower().replace(" ", "-") for heading in headings]
