import json
import tomllib

import pytest
from hypothesis import given
from hypothesis import strategies as st

import devkit
from devkit.scaffold import install_origin, jsonfile, markdown_section
from tests.support.repositories import DJANGO, STATIC, VITE, prefix_paths, snapshot_files

SERVER = {"command": "devkit", "args": ["mcp"]}


def get_actions(result):
    return {change.path: change.action for change in result.changes}


def test_a_dry_run_writes_nothing_and_lists_what_a_real_one_does(sandbox):
    app = sandbox.checkout(VITE | {".mcp.json": '{"mcpServers": {"x": {"env": {"KEY": "hunter2hunter2"}}}}'})
    before = snapshot_files(app.root)
    dry = devkit.init(hosts="claude", dry_run=True, cwd=app.root)
    assert snapshot_files(app.root) == before and not (app.root / ".agents").exists()
    assert "+[services.web]" in dry.text() and "hunter2" not in str(dry.json())
    assert get_actions(dry) == get_actions(devkit.init(hosts="claude", cwd=app.root))


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
@pytest.mark.parametrize("bom", ["", "\ufeff"])
def test_the_users_bytes_stay_as_they_are(sandbox, bom, ending):
    user_files = {
        "AGENTS.md": "# Mine\n\nNo last newline",
        "CLAUDE.md": "Be brief.\n",
        ".gitignore": "/.env.local\ndist",
        ".codex/config.toml": '# mine\nmodel = "x"\n[mcp_servers.other]\ncommand = "y"\n',
        ".agents/setup": "#!/bin/sh\nmake\n",
    }
    user_files = {name: (bom + text.replace("\n", ending)).encode() for name, text in user_files.items()}
    app = sandbox.checkout(VITE | user_files)
    assert devkit.init(hosts="all", cwd=app.root).ok
    for name, data in user_files.items():
        content = (app.root / name).read_bytes()
        assert content.startswith(data) and content.count(b"\n") == content.count(ending.encode())
    assert (app.root / ".agents/setup").read_bytes() == user_files[".agents/setup"]
    assert (app.root / ".gitignore").read_text().count(".env.local") == 1
    assert list(tomllib.loads((app.root / ".codex/config.toml").read_text("utf-8-sig"))["mcp_servers"]) == [
        "other",
        "devkit",
    ]
    assert set(get_actions(devkit.init(hosts="all", cwd=app.root)).values()) == {"unchanged"}


def test_the_section_follows_the_config_until_someone_writes_in_it(sandbox):
    app = sandbox.checkout(STATIC | {"AGENTS.md": "before\n"})
    devkit.init(cwd=app.root)
    file = app.write("AGENTS.md", (app.root / "AGENTS.md").read_text() + "after\n")
    app.write("devkit.toml", STATIC["devkit.toml"] + '[dev]\nlogin = "app"\nusers = ["admin@example.test"]\n')
    devkit.init(cwd=app.root)
    text = file.read_text()
    assert text.startswith("before\n") and text.endswith("after\n") and "--as admin@example.test" in text
    file.write_text(text.replace("Services,", "My own words. Services,"))
    app.write("devkit.toml", STATIC["devkit.toml"])
    assert get_actions(devkit.init(cwd=app.root))["AGENTS.md"] == "kept"
    assert "My own words" in file.read_text()


def test_markers_in_a_code_block_are_only_an_example():
    example = "```\n<!-- devkit:begin -->\n```\n"
    once = markdown_section.merge_section(example, "body")
    assert once.startswith(example) and markdown_section.merge_section(once, "body") == once


@pytest.mark.parametrize(
    ("name", "content"),
    [
        (".mcp.json", b'{"mcpServers": {'),
        (".mcp.json", b'{"mcpServers": []}'),
        (".mcp.json", b"[" * 100_000),
        ("opencode.json", b"[]"),
        (".amp/settings.json", b'{"a": 1} /* open'),
        (".codex/config.toml", b"[mcp_servers"),
        (".codex/config.toml", b"mcp_servers = 3"),
        ("AGENTS.md", b"<!-- devkit:begin -->\nmine, and no end"),
        ("AGENTS.md", "mine".encode("utf-16")),
        ("tools/package.json", b"{,}"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_a_file_that_cannot_be_parsed_is_left_alone_and_named(sandbox, name, content):
    app = sandbox.checkout(VITE | {name: content})
    result = devkit.init(hosts="all", cwd=app.root)
    assert (app.root / name).read_bytes() == content
    assert f"LEFT ALONE {name}: it" in result.text() and result.exit_code() == 2
    assert (app.root / "devkit.toml").exists()


@pytest.mark.parametrize(
    ("files", "hosts", "code", "named"),
    [
        ({"notes.txt": ""}, [], "no-stack", "devkit.toml"),
        ({"package.json": "{"}, [], "bad-config", "package.json"),
        (VITE | {"devkit.toml": "[services"}, [], "bad-config", "devkit.toml"),
        (VITE, ["cloud"], "unknown-host", "--for claude"),
    ],
)
def test_an_invalid_repository_or_host_writes_nothing(sandbox, files, hosts, code, named):
    app = sandbox.checkout(files)
    before = snapshot_files(app.root)
    with pytest.raises(devkit.UsageError) as raised:
        devkit.init(hosts=hosts, cwd=app.root)
    assert raised.value.code == code and named in raised.value.message + raised.value.fix
    assert snapshot_files(app.root) == before


def test_links_are_written_through_but_never_out_of_the_project(sandbox):
    app = sandbox.checkout(VITE | {"CLAUDE.md": "mine\n"})
    (app.root / "CLAUDE.md").chmod(0o664)
    (app.root / "AGENTS.md").symlink_to("CLAUDE.md")
    (shared := sandbox.directory / "shared.json").write_text("{}")
    (app.root / ".mcp.json").symlink_to(shared)
    assert get_actions(devkit.init(hosts="claude", cwd=app.root))[".mcp.json"] == "skipped"
    assert (app.root / "AGENTS.md").is_symlink() and shared.read_text() == "{}"
    assert (app.root / "CLAUDE.md").stat().st_mode & 0o777 == 0o664
    assert "devkit ensure" in (text := (app.root / "CLAUDE.md").read_text()) and "@AGENTS.md" not in text


def test_host_configs_keep_their_comments_and_a_devkit_entry_of_the_users(sandbox):
    user_config = '{"mcpServers": {"devkit": {"command": "uv"}}}'
    commented = '// top\n{\n\t"url": "http://x", /* { */\n\t"mcp": { // mine\n\t\t"other": {},\n\t},\n}\n'
    inline = 'mcp_servers = { other = { command = "y" } } # mine\n'
    app = sandbox.checkout(VITE | {".mcp.json": user_config, "opencode.jsonc": commented, ".codex/config.toml": inline})
    assert devkit.init(hosts=["copilot,opencode", "Codex"], cwd=app.root).ok
    assert (app.root / ".mcp.json").read_text() == user_config and not (app.root / "opencode.json").exists()
    text = (app.root / "opencode.jsonc").read_text()
    assert all(comment in text for comment in ("// top", "/* { */", "// mine"))
    assert set(jsonfile.parse_object(text, comments=True)["mcp"]) == {"devkit", "other"}
    assert set(tomllib.loads((app.root / ".codex/config.toml").read_text())["mcp_servers"]) == {"devkit", "other"}


words = st.sampled_from(["mcp", "devkit", '"mcp": {', "}", "//", "/*", ",]", "\\", "é"])
values = st.recursive(
    words | st.integers(), lambda inner: st.lists(inner) | st.dictionaries(words, inner), max_leaves=8
)


@given(st.dictionaries(words, values), st.none() | st.dictionaries(words, values), st.sampled_from([None, 0, 4, "\t"]))
def test_adding_to_json_only_inserts(document, table, indent):
    document = {key: value for key, value in document.items() if key != "mcp"} | (
        {} if table is None else {"mcp": table}
    )
    text = json.dumps(document, indent=indent)
    merged = jsonfile.add_entry(text, "mcp", "devkit", SERVER, comments=True)
    assert json.loads(merged) == document | {"mcp": {"devkit": SERVER} | (table or {})}
    rest = iter(merged)
    assert all(character in rest for character in text)


def test_ignore_rules_count_only_if_other_clones_have_them(sandbox):
    app = sandbox.checkout(
        prefix_paths("web", VITE | {".gitignore": "node_modules\n"}) | DJANGO | {".gitignore": ".env*\n"}
    )
    app.write(".git/info/exclude", "**/.amp/in/\n")
    devkit.init(cwd=app.root)
    added = (app.root / ".gitignore").read_text().split("# devkit\n")[1].split()
    assert added == [".amp/in/", ".amp/dev-ports.json", ".venv/", "__pycache__/", "db.sqlite3"]


@pytest.mark.parametrize(
    ("record", "expected"),
    [
        (
            {"url": "https://me:token@git.example.test/devkit", "vcs_info": {"vcs": "git", "commit_id": "abc"}},
            ("", "git+https://git.example.test/devkit@abc"),
        ),
        ({"url": "https://files.example.test/d.whl?token=x"}, ("", "https://files.example.test/d.whl")),
        ({"url": "file:///opt/my%20tools/devkit"}, ("/opt/my tools/devkit", "")),
        ({}, ("", "")),
    ],
)
def test_setup_gets_devkit_from_where_it_came_without_credentials(tmp_path, record, expected):
    assert install_origin.parse_direct_url(json.dumps(record), tmp_path) == expected


def test_a_local_clone_of_devkit_is_also_reached_through_its_remote(sandbox):
    clone = sandbox.checkout(name="devkit")
    clone.git("remote", "add", "origin", "git@git.example.test:team/devkit.git")
    record = json.dumps({"url": clone.root.as_uri()})
    assert install_origin.parse_direct_url(record, sandbox.user_home) == (
        str(clone.root),
        "git+ssh://git@git.example.test/team/devkit.git",
    )
    assert install_origin.parse_direct_url(record, sandbox.directory) == ("./devkit", "")
