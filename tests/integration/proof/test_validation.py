import pytest

from devkit.api.proof import prove
from devkit.core.errors import UsageError


@pytest.fixture
def project(sandbox):
    return sandbox.checkout({"devkit.toml": '[services.web]\ncommand = "touch started"'})


def test_every_wrong_line_is_listed_before_anything_runs(project):
    invalid_lines = {
        "snapshot": "before any page is open",
        "opne /": "the nearest is 'open'",
        "rn ls": "the nearest is 'run'",
        "expect txt Paid": "the nearest is 'text'",
        "open / --viewport moblie": "the nearest is mobile",
        "open / --service wbe": "the nearest is 'web'",
        "open ftp://files": "neither a path",
        "click e4": "is a ref",
        "shot --name ../x": "cannot name a file",
    }
    project.write("bad.proof", "\n".join(["run touch ran", *invalid_lines]))
    error_lines = project.run("prove", "bad.proof", status=2).stderr.splitlines()
    for number, expected_message in enumerate(invalid_lines.values(), 2):
        assert f"bad.proof line {number}: " in error_lines[number - 2] and expected_message in error_lines[number - 2]
    assert {path.name for path in project.root.iterdir()} == {".git", "devkit.toml", "bad.proof"}


@pytest.mark.parametrize("restriction", [{"allow_run": False}, {"confined": True}])
@pytest.mark.parametrize("line", ["run touch ran", "RUN touch ran", "fill Name ${HOME}", "open /$OUTPUT"])
def test_a_caller_without_a_shell_gets_none(project, restriction, line):
    with pytest.raises(UsageError) as raised:
        prove(steps=f"open /\n{line}", cwd=project.root, **restriction)
    assert raised.value.code == "run-not-allowed"
    assert not (project.root / "ran").exists()


@pytest.mark.parametrize(
    ("content", "expected_message"),
    [
        ("# only a comment\n", "has no steps"),
        ("open /\n" * 2001, "more than 2,000"),
        ("open /".encode("utf-16"), "UTF-8"),
    ],
    ids=["empty", "too long", "UTF-16"],
)
def test_a_file_that_proves_nothing_is_refused(project, content, expected_message):
    with pytest.raises(UsageError, match=expected_message):
        prove(project.write("a.proof", content), cwd=project.root)


def test_a_missing_file_names_the_nearest(project):
    project.write("orders.proof", "open /")
    with pytest.raises(UsageError, match=r"the nearest is orders\.proof"):
        prove("order.proof", cwd=project.root)
