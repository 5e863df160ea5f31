import shutil
import subprocess

import devkit
from devkit.scaffold import skills
from tests.support.repositories import STATIC, VITE, build_package_json, snapshot_files
from tests.support.sandbox import REPO


def collect_problems(result):
    return {(check.name, check.level): f"{check.detail} {check.fix}" for check in result.checks if check.level != "ok"}


def test_a_repo_fresh_from_init_is_healthy_and_is_not_modified(sandbox):
    app = sandbox.checkout(VITE)
    devkit.init(hosts="all", cwd=app.root)
    before = snapshot_files(app.root)
    result = devkit.doctor(cwd=app.root)
    assert result.ok and not collect_problems(result) and snapshot_files(app.root) == before
    assert {"tmux", "browser", "node", "config", "skills", "AGENTS.md"} <= {check.name for check in result.checks}


def test_missing_tools_come_with_their_install_commands(sandbox):
    app = sandbox.checkout(VITE)
    report = app.json("doctor", env={"PATH": str(sandbox.directory), "DEVKIT_BROWSER": "/no/browser"}, status=3)
    fixes = {check["name"]: check["fix"] for check in report["checks"] if not check["ok"]}
    assert "install tmux" in fixes["tmux"] and "browser" in fixes and fixes["node"] == "devkit provision tools node"


def test_every_fault_of_a_repo_is_named_in_one_run(sandbox):
    files = {
        ".env.local": "A=1",
        ".agents/setup": "#!/bin/sh\r\n",
        "AGENTS.md": "",
        "a/b/AGENTS.md": "\nSee `src/gone.ts`.",
    }
    app = sandbox.checkout(STATIC | files | {"devkit.toml": "[services.web]\ncomand = 'x'"})
    app.git("add", ".")
    result = devkit.doctor(cwd=app.root)
    problems = collect_problems(result)
    assert result.exit_code() == 2 and "'command'" in problems["config", "fail"]
    assert "git rm --cached" in problems[".env.local", "fail"] and ".amp/in/" in problems["ignore rules", "warn"]
    assert (
        "line ends" in problems[".agents/setup", "fail"]
        and "line 2: `src/gone.ts`" in problems["a/b/AGENTS.md", "fail"]
    )


def test_a_required_key_that_ensure_would_refuse_is_named(sandbox):
    app = sandbox.checkout({"devkit.toml": 'required = ["MAPS_KEY"]\n[services.web]\ncommand = "true"\n'})
    assert "no value for MAPS_KEY" in collect_problems(devkit.doctor(cwd=app.root))["required", "warn"]
    app.write(".env.local", "MAPS_KEY=value\n")
    assert ("required", "warn") not in collect_problems(devkit.doctor(cwd=app.root))


def test_a_full_disk_fails_with_its_path(sandbox, monkeypatch):
    app = sandbox.checkout(STATIC)
    usage = shutil.disk_usage(app.root)._replace(free=0)
    monkeypatch.setattr(shutil, "disk_usage", lambda path: usage)
    result = devkit.doctor(cwd=app.root)
    assert result.exit_code() == 3
    assert any(check.name == "disk" and str(app.root) in check.detail for check in result.checks)


def test_a_node_too_old_for_the_project_is_named(sandbox):
    app = sandbox.checkout({"package.json": build_package_json({"dev": "vite"}, engines={"node": ">= 90"})})
    assert "asks for >= 90" in collect_problems(devkit.doctor(cwd=app.root))["node", "warn"]


def test_a_stale_skill_is_renewed_by_init_and_an_edited_one_is_kept(sandbox, monkeypatch):
    app = sandbox.checkout(STATIC)
    with monkeypatch.context() as patch:
        patch.setattr(skills, "_read_bundled_skill", lambda name: {"SKILL.md": f"old {name}", "dropped.md": "old"})
        devkit.init(cwd=app.root)
    edited = app.write(".agents/skills/browser/SKILL.md", "mine")
    problems = collect_problems(devkit.doctor(cwd=app.root))
    assert "dev-server" in problems["skills", "fail"] and "browser" in problems["skills", "warn"]
    devkit.init(cwd=app.root)
    renewed = app.root / ".agents/skills/dev-server"
    assert (renewed / "SKILL.md").read_text() == (REPO / "skills/dev-server/SKILL.md").read_text()
    assert not (renewed / "dropped.md").exists() and edited.read_text() == "mine"


def test_bash_completes_commands_flags_verbs_and_files(sandbox):
    repo = sandbox.checkout()
    script = repo.run("completion", "bash").stdout
    repo.write("checkout.proof", "")
    for words, expected in {
        "devkit doc": "doctor",
        "devkit init --dr": "--dry-run",
        "devkit browser sna": "snapshot",
        "devkit prove chec": "checkout.proof",
    }.items():
        query = f"COMP_WORDS=({words}); COMP_CWORD={words.count(' ')}; _shtab_devkit; echo $COMPREPLY"
        assert (
            subprocess.check_output(["bash"], input=f"{script}\n{query}", text=True, cwd=repo.root).strip() == expected
        )
