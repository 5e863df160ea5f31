"""The manual is held to the code."""

import ast
import re

import msgspec
import pytest

import devkit
from devkit.project import config, config_sources
from scripts import reference
from tests.support.sandbox import REPO

PAGES = [REPO / "README.md", REPO / "AGENTS.md", *sorted((REPO / "docs").glob("*.md"))]


def test_the_command_reference_is_current():
    assert reference.PAGE.read_text() == reference.page(), "run .venv/bin/python scripts/reference.py"


@pytest.mark.parametrize("table", [config.Config, config.Service, config.DevConfig, config.CheckConfig])
def test_every_config_key_is_described(table):
    text = (REPO / "docs/config.md").read_text()
    assert [field.name for field in msgspec.structs.fields(table) if f"`{field.name}`" not in text] == []


def test_the_documented_configs_load(tmp_path):
    examples = [block for page in PAGES for block in re.findall(r"```toml\n(.*?)```", page.read_text(), re.S)]
    assert examples
    for block in (block for block in examples if re.search(r"^\[(services|dev)\b", block, re.M)):
        web = "" if "[services." in block else '[services.web]\ncommand = "run"'
        (tmp_path / "devkit.toml").write_text(block + web)
        assert config_sources.detect_config(tmp_path)


def test_the_error_reference_lists_just_the_codes_that_exist():
    scripts = "".join(file.read_text() for file in (REPO / "skills").rglob("*.sh"))
    strings, raised = set(re.findall(r"[a-z-]+", scripts)), set()
    for file in (REPO / "devkit").rglob("*.py"):
        for node in ast.walk(ast.parse(file.read_text())):
            if isinstance(node, ast.Constant) and isinstance(node.value, str):
                strings.add(node.value)
            if isinstance(node, ast.Call) and len(node.args) >= 3:
                first = [each.value for each in ast.walk(node.args[0]) if isinstance(each, ast.Constant)]
                if re.search(r"(Error|Failure|super\(\).__init__)$", ast.unparse(node.func)):
                    raised |= {each for each in first if re.fullmatch(r"[a-z]+(-[a-z]+)+", str(each))}
    rows = re.findall(r"^\| `([a-z-]+)` \|[^|]+\|[^|]+\|[^|]+\|$", (REPO / "docs/errors.md").read_text(), re.M)
    assert len(rows) == len(set(rows))
    assert raised - set(rows) == set()
    assert set(rows) - strings == set()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_and_python_names_exist(page):
    text = page.read_text()
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)(?:#([^)]*))?\)", text):
        file = page.parent / target if target else page
        assert file.exists(), target
        if anchor:
            titles = re.findall(r"^#+ (.*)", file.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles]
    for name in re.findall(r"\bdevkit\.(\w+)\(", text):
        assert callable(getattr(devkit, name))


def test_the_public_functions_are_just_those_in_the_manual():
    table = "".join(line for line in (REPO / "docs/python.md").read_text().splitlines() if line.startswith("|"))
    assert {name for name in dir(devkit) if name.islower() and name.isidentifier()} == set(
        re.findall(r"`([a-z_]+)`", table)
    )


def test_the_readme_lists_every_page():
    readme = (REPO / "README.md").read_text()
    assert [page.name for page in PAGES[2:] if f"(docs/{page.name})" not in readme] == []
