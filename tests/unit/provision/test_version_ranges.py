import json

import pytest

from devkit.scaffold import versions
from tests.support.repositories import VITE, build_package_json, write_files


@pytest.mark.parametrize(
    ("files", "accepted", "rejected"),
    [
        ({".nvmrc": "\ufeffv22.1.0\r\n"}, "v22.20.0", "v24.0.0"),
        (
            {"package.json": build_package_json(engines={"node": ">= 20 < 23"}), ".nvmrc": "lts/*"},
            "v20.0.0",
            "v18.20.4",
        ),
        (
            {
                "package-lock.json": json.dumps(
                    {"packages": {"node_modules/vite": {"engines": {"node": "^20.19 || >=22.12"}}}}
                )
            },
            "v20.20.2",
            "v22.1.0",
        ),
        ({}, "v24.0.0", "v20.20.2"),
    ],
)
def test_node_version_ranges(tmp_path, files, accepted, rejected):
    root = write_files(tmp_path, VITE | files)
    registry = '[">=18", ">=24"]' if not files else None
    repo_ranges, frameworks = versions.list_node_ranges([], root, lambda _: registry)
    assert versions.satisfies_ranges(accepted, repo_ranges + frameworks) and not versions.satisfies_ranges(
        rejected, repo_ranges + frameworks
    )


@pytest.mark.parametrize(
    ("specifier", "accepted", "rejected"),
    [
        (">=3.12, <3.14", "3.13.1", "3.11.2"),
        ("~=3.12", "3.14.0", "3.11.2"),
        ("==3.12.*", "3.12.4", "3.13.0"),
        (">=3.11,!=3.12.*", "3.13.0", "3.12.4"),
        (">3.11", "3.11.2", "3.11.0"),
        ("<=3.12", "3.12.0", "3.12.4"),
        ("~=3.11.2", "3.11.9", "3.12.0"),
        (">=3.15", "3.15.0rc1", "3.14.1"),
    ],
)
def test_python_version_ranges(tmp_path, specifier, accepted, rejected):
    ranges = versions.list_python_ranges(
        [], write_files(tmp_path, {"pyproject.toml": f'[project]\nrequires-python = "{specifier}"'})
    )
    assert versions.satisfies_ranges(f"Python {accepted}", ranges) and not versions.satisfies_ranges(
        f"Python {rejected}", ranges
    )


def test_a_poetry_constraint_may_mix_caret_and_pep_440_clauses(tmp_path):
    manifest = '\ufeff[tool.poetry.dependencies]\r\npython = "^3.11, !=3.12.*"\r\n'
    ranges = versions.list_python_ranges([], write_files(tmp_path, {"pyproject.toml": manifest}))
    assert [versions.satisfies_ranges(each, ranges) for each in ("3.10.1", "3.12.4", "3.13.0")] == [False, False, True]
