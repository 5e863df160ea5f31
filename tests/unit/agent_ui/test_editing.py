"""Saving the panel's fields."""

import pytest

from devkit.agents.definitions.agent_repository import AgentRepository
from devkit.agents.definitions.schema import AgentValidationError
from devkit.agents.ui.editing import EditRequest, build_form, derive_key, find_agent, save_edit
from devkit.project import Checkout

AGENT = {"label": "Helper", "description": "Helps", "instructions": "One\r\nTwo\x00", "tools": "all", "draft": True}


@pytest.fixture
def repository(sandbox):
    repository = AgentRepository(Checkout.discover(sandbox.checkout().root))
    repository.put("helper", "personal", AGENT)
    return repository


def save_changes(repository, agent="helper", base_values=None, **changes):
    return save_edit(repository, EditRequest(agent, None, changes, base_values or {}))


def get_field_errors(repository, *args, **changes):
    with pytest.raises(AgentValidationError) as raised:
        save_changes(repository, *args, **changes)
    assert repository.get("helper", "personal").fields == AGENT
    return raised.value.fields


def test_fields_that_were_not_touched_stay_exactly_as_saved(repository):
    whole_form = build_form(repository.get("helper")) | {"label": " Renamed "}
    assert save_changes(repository, **whole_form).fields == AGENT | {"label": "Renamed"}


def test_tools_are_typed_as_lists_of_names(repository):
    adjusted = save_changes(repository, add="Read", exclude=" shell_*,,edit_file  Task ")
    assert adjusted.fields["tools"] == {"add": ("Read",), "exclude": ("shell_*", "edit_file", "Task")}
    assert save_changes(repository, toolSet="exact").definition.tools == ()
    assert "tools" not in save_changes(repository, toolSet="default").fields


def test_a_change_that_the_page_has_not_shown_yet_is_not_overwritten(repository):
    assert "changed elsewhere" in get_field_errors(repository, base_values={"label": "Before"}, label="Mine")["label"]
    assert save_changes(repository, base_values={"label": "Helper"}, label="Mine").definition.label == "Mine"


def test_a_new_agent_never_replaces_another_and_every_error_is_named(repository):
    assert get_field_errors(repository, "", label="Helper", color="red").keys() == {"key", "color", "description"}
    assert get_field_errors(repository, "", key="../out", label="A", description="B").keys() == {"key"}
    assert [derive_key(label) for label in ("Café  Notes!", "日本語")] == ["cafe-notes", "agent"]


def test_a_new_scope_moves_the_agent_unless_something_would_be_lost(repository):
    tools = repository.get("helper").directory / "tools"
    tools.mkdir()
    assert "written by hand" in get_field_errors(repository, scope="workspace")["scope"]
    tools.rmdir()
    repository.put("helper", "workspace", AGENT)
    assert "already a workspace agent" in get_field_errors(repository, scope="workspace")["scope"]
    repository.delete("helper", "workspace")
    save_changes(repository, scope="workspace")
    assert repository.list_scopes("helper") == ["workspace"]
    assert find_agent(repository, "helper", "personal")[0].fields == AGENT
