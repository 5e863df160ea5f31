import pytest

import devkit
from devkit.cli.main import parse_arguments
from devkit.core.errors import UsageError


def parse_line(line):
    return vars(parse_arguments(line.split())) | {"parser": None, "warm": None}


@pytest.mark.parametrize(
    ("mixed", "plain"),
    [
        ("shot /a --full /b", "shot /a /b --full"),
        ("shot --json /a --viewport mobile /b --strict /c", "shot /a /b /c --viewport mobile --strict --json"),
        ("ensure web --no-restart api", "ensure web api --no-restart"),
        ("agents run helper --timeout 5 hello", "agents run helper hello --timeout 5"),
        ("agents export a --to amp b", "agents export a b --to amp"),
    ],
)
def test_an_option_may_stand_between_plain_words(mixed, plain):
    assert parse_line(mixed) == parse_line(plain)


@pytest.mark.parametrize(
    ("line", "expected_message"),
    [
        ("shot /a --ful /b", "the nearest is --full"),
        ("url a b", "'b'"),
        ("task t echo hi", "put -- before"),
        ("--x shot /a", "'--x'"),
    ],
)
def test_a_word_too_many_is_named(line, expected_message):
    with pytest.raises(UsageError, match=expected_message):
        parse_line(line)


@pytest.mark.parametrize("command", ["npm ls --json", "ls -d .", "echo a --help", "npm run dev -- --port 1"])
@pytest.mark.parametrize("start", ["exec", "exec --"])
def test_exec_leaves_the_command_its_options(start, command):
    parsed = parse_line(f"{start} {command}")
    assert (parsed["command"], parsed["json"]) == (command.split(), False)


@pytest.mark.parametrize(
    ("call", "expected_message"),
    [
        (lambda: devkit.ensure(["web", "nope"]), "no service 'nope'"),
        (lambda: devkit.stop(["nope"]), "no service 'nope'"),
        (lambda: devkit.shot(["/", "/a"], viewport=(1, 600)), "1x600"),
        (lambda: devkit.logs(since=-30), "'-30' is not a length of time"),
    ],
)
def test_the_python_api_reads_lists_pairs_and_numbers(sandbox, call, expected_message):
    app = sandbox.checkout({"devkit.toml": '[services.web]\ncommand = "true"'})
    with app.acting(), pytest.raises(UsageError, match=expected_message):
        call()


def test_a_mistyped_command_gets_the_one_that_was_meant():
    with pytest.raises(UsageError, match="maybe you meant 'shot'"):
        parse_line("shoot /")
