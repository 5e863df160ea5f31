import shlex

import pytest
from hypothesis import given
from hypothesis import strategies as st

from devkit.automation import tokenizer
from devkit.automation.commands import find_command, list_commands
from devkit.automation.help_text import format_command_help, format_reference
from devkit.automation.step_parser import parse_step
from devkit.automation.targets import Target
from devkit.core.errors import UsageError

VERBS = [command.name for command in list_commands()]
SAVE = Target("role", "Save", "button")


@pytest.mark.parametrize(
    ("source", "target"),
    [
        *((ref, Target("ref", "4")) for ref in ("e4", "@e4", "ref=e4", "[ref=e4]", "[e4]", 'button "Save" @e4')),
        ('button "Save"', SAVE),
        ("Button Save", SAVE),
        ("""'button "Save"'""", SAVE),
        ("""'role=button[name="Save"]'""", SAVE),
        ("role=button name=Save", SAVE),
        ("button:Save", SAVE),
        ('''"getByRole('button', { name: 'Save' })"''', SAVE),
        ("""'get_by_role("button", name="Save")'""", SAVE),
        ("link Sign in", Target("role", "Sign in", "link")),
        ("Sign in", Target("any", "Sign in")),
        ("#save", Target("any", "#save")),
        ("button:disabled", Target("any", "button:disabled")),
        ("'table tr'", Target("any", "table tr")),
        ("text=Paid", Target("text", "Paid")),
        ("label Email", Target("name", "Email")),
        ("testid=save", Target("selector", '[data-testid="save"]')),
        ("//button", Target("selector", "xpath=//button")),
    ],
)
def test_targets_in_the_forms_agents_try(source, target):
    assert parse_step(f"click {source}").target == target


@pytest.mark.parametrize(
    ("line", "fields"),
    [
        (
            'fill textbox "Email" a@example.test',
            {"target": Target("role", "Email", "textbox"), "value": "a@example.test"},
        ),
        ("fill e1 ''", {"values": [""]}),
        ("fill e1 -5", {"value": "-5"}),
        ("fill e1 -- --dry-run", {"value": "--dry-run"}),
        ("select Extras Milk Ice", {"target": Target("any", "Extras"), "values": ["Milk", "Ice"]}),
        ("press ctrl+a", {"target": None, "value": "Control+a"}),
        ("press e2 return", {"target": Target("ref", "2"), "value": "Enter"}),
        ("press Control++", {"value": "Control++"}),
        ('click Refund --in row "Order 7" --nth last', {"within": Target("role", "Order 7", "row"), "nth": -1}),
        (
            "click Delete --in dialog --dismiss",
            {"within": Target("any", "dialog"), "options": {"--in": "dialog", "--dismiss": ""}},
        ),
        ("wait 500", {"seconds": 0.5}),
        ("expect count 3 li", {"target": Target("any", "li"), "value": "3"}),
        ("expect button Save is visible", {"condition": "visible", "target": SAVE}),
        ("expect button Save is not visible", {"condition": "hidden", "target": SAVE}),
        ("expect not text Paid", {"condition": "no-text", "value": "Paid"}),
        ("expect text Now visible", {"condition": "text", "value": "Now visible"}),
        ("expect url contains /orders", {"value": "*/orders*"}),
        ("wait --text Done", {"condition": "text", "value": "Done"}),
        ("wait --load networkidle", {"condition": "", "seconds": 0}),
        ("wait 120 seconds", {"seconds": 120}),
        ("press ctrl-a", {"value": "Control+a"}),
        ("dblclick e1", {"verb": "click", "options": {"--double": ""}}),
        ("wait 2", {"seconds": 2}),
        ("wait for text Done", {"condition": "text", "value": "Done"}),
        ("wait button Save", {"condition": "visible", "target": SAVE}),
        ("expect count li 3  # a comment", {"condition": "count", "value": "3"}),
        ('expect text "$12.00"', {"value": "$12.00"}),
        ('expect text "\\$12.00"', {"value": "$12.00"}),
        (
            'eval document.querySelector("a b").id --session x',
            {"value": 'document.querySelector("a b").id', "session": "x"},
        ),
        ("eval '1 + 1'", {"value": "1 + 1"}),
        ("GOTO /a --as=b@example.test", {"verb": "open", "user": "b@example.test"}),
        ("scroll -300", {"values": ["up", "300"]}),
        ("--session x --name a shot", {"session": "x", "options": {"--session": "x", "--name": "a"}}),
        ("expect count li >= 3", {"value": ">=3"}),
        ("tabs 2", {"values": ["select", "2"]}),
    ],
)
def test_steps(line, fields):
    step = parse_step(line)
    assert {name: getattr(step, name) for name in fields} == fields


@pytest.mark.parametrize(
    ("line", "expected_message"),
    [
        ("clik e1", "'clik' is not a verb; the nearest is 'click'"),
        ("expect txet Paid", "the nearest is 'text'"),
        ("shot --ful", "the nearest is --full"),
        ("press Entr", "the nearest is Enter"),
        ("open / --scheme drak", "the nearest is 'dark'"),
        ("click", "click needs TARGET"),
        ("fill e1", "fill needs TARGET TEXT"),
        ("fill Name two words", "too many words"),
        ("back now", "too many words"),
        ("expect count li many", "'many' is not a count"),
        ('expect no-text ""', "needs some text"),
        ("expect text it's", "unclosed '"),
        ("expect no-text “Error”", "curly quote"),
        ("click e1 --nth 0", "counts from 1"),
        ("wait 99999s", "up to 600 s"),
        ("open / --session ../x", "cannot name a session"),
        ("open / --as ''", "empty email"),
        pytest.param("fill e1 caf\udce9", "not UTF-8", id="not UTF-8"),
        ("open / --as", "--as needs a value"),
        pytest.param("fill e1 " + "x" * 200_000, "longer than", id="too long"),
    ],
)
def test_a_bad_step_names_its_fault(line, expected_message):
    with pytest.raises(UsageError) as raised:
        parse_step(line)
    assert expected_message in raised.value.message


@given(st.lists(st.text(), max_size=4))
def test_quoting_round_trips(words):
    assert tokenizer.split_words(tokenizer.join_words(words)) == words
    assert tokenizer.split_words(shlex.join(words)) == words


TOKENS = [
    *VERBS,
    "--in",
    "--nth",
    "--",
    "--timeout",
    "row",
    "text",
    "count",
    "e1",
    "1",
    "²",
    "'",
    '"',
    "\\",
    "#",
    "to",
    "",
]


@given(st.sampled_from(VERBS), st.lists(st.sampled_from(TOKENS) | st.text(max_size=4), max_size=5))
def test_any_line_is_a_step_or_a_usage_error(verb, rest):
    for form in ([verb, *rest], " ".join([verb, *rest])):
        try:
            assert parse_step(form).verb == verb
        except UsageError as error:
            assert error.fix


def test_help_covers_every_verb():
    assert [line.split()[0].rstrip(":") for line in format_reference().splitlines()[: len(VERBS)]] == VERBS
    assert "--dismiss" in format_command_help(find_command("click")) and "no-errors" in format_command_help(
        find_command("expect")
    )
