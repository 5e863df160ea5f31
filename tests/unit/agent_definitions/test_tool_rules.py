import fnmatch

from hypothesis import given
from hypothesis import strategies as st

from devkit.agents.definitions.tool_rules import (
    BUILT_IN_TOOLS,
    EDITING_TOOLS,
    EXECUTOR_TOOLS,
    SHELL_TOOLS,
    ToolAdjustments,
    ToolLimits,
    ToolPolicy,
    matches_pattern,
    sanitize_tool_name,
    validate_policy,
)

patterns = st.lists(st.sampled_from([*BUILT_IN_TOOLS, "*", "shell_*", "*_thread", "mcp__a__*"]), max_size=4).map(tuple)
policies = st.builds(
    ToolPolicy,
    st.just("all") | patterns | st.builds(ToolAdjustments, patterns, patterns),
    st.booleans(),
    st.sampled_from([(), ("a",), ("a", "b")]),
)


def list_tools(policy, model="anthropic/claude"):
    return set(ToolLimits(policy).list_built_in_tools(model))


def test_the_default_set_has_the_editing_tools_of_its_model():
    everything = set(BUILT_IN_TOOLS) - {"Read", "manage_custom_agents"}
    assert list_tools(ToolPolicy()) == list_tools(ToolPolicy(), "openai-chat/llama") == everything - {"apply_patch"}
    assert (
        list_tools(ToolPolicy(), "openai/any")
        == list_tools(ToolPolicy(), "openai-chat/gpt-5")
        == everything - {"create_file", "edit_file"}
    )


def test_an_exact_list_gets_nothing_it_does_not_name():
    policy = ToolPolicy(("Read", "edit_file", "mcp__a__get_*"), servers=("a", "b"))
    assert list_tools(policy, "openai/gpt-5") == {"Read", "edit_file"}
    assert ToolLimits(policy).list_servers() == ["a"]
    assert (
        policy.allows_tool("mcp__a__get_x", "a"),
        policy.allows_tool("mcp__a__put", "a"),
        policy.allows_tool("custom"),
    ) == (1, 0, 0)


def test_exclude_wins_and_takes_a_tools_companions():
    assert not list_tools(ToolPolicy(ToolAdjustments(("Read", "create_file"), ("Read", "apply_patch")))) & {
        "Read",
        *EDITING_TOOLS,
    }
    assert not list_tools(ToolPolicy(ToolAdjustments(exclude=("shell_command",)))) & set(SHELL_TOOLS)


def test_a_server_cannot_pose_as_another_through_its_tool_names():
    assert not ToolPolicy(servers=("a",)).allows_tool("mcp__a__b__tool", "a__b")


@given(policies)
def test_server_only_never_has_an_executor_tool(policy):
    assert not any(ToolPolicy(policy.tools, True).allows_tool(name) for name in (*EXECUTOR_TOOLS, "custom"))


@given(policies, policies)
def test_a_thread_has_no_more_than_its_parent(child_policy, parent_policy):
    limits = ToolLimits(child_policy, (parent_policy,))
    for name in limits.list_built_in_tools("openai/gpt-5"):
        assert parent_policy.allows_tool(name) or (name == "Read" and parent_policy.allows_tool("shell_command"))
    assert set(limits.list_servers()) <= set(parent_policy.servers)


@given(st.text("ab*", max_size=6), st.text("ab", max_size=6))
def test_a_star_matches_as_in_a_shell(pattern, name):
    assert matches_pattern(pattern, name) == fnmatch.fnmatchcase(name, pattern)


def test_a_tool_whose_name_providers_refuse_is_limited_by_either_name():
    original_name = "mcp__a__issues.delete"
    for name in (original_name, sanitize_tool_name(original_name), "mcp__a__issues_*"):
        assert not ToolPolicy(ToolAdjustments(exclude=(name,)), servers=("a",)).allows_tool(original_name, "a")
        assert ToolPolicy((name,), servers=("a",)).allows_tool(original_name, "a")


def test_another_coding_agents_name_for_a_tool_leads_to_ours():
    assert (
        validate_policy(ToolPolicy(ToolAdjustments(exclude=("Bash",))))
        == "'Bash' is not a tool; the closest is 'shell_command'"
    )
