"""Real PostgreSQL and Redis."""

import os
import pwd
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest

import devkit
from devkit.services.database import find_server
from tests.support.in_process_cli import run_json
from tests.support.sandbox import BIN, REPO
from tests.support.service_projects import create_project, fetch_server_info, format_service_table, list_command_lines

MIGRATE = (
    'psql \'${services.db.url}\' -c "create table if not exists t (n int)"; echo "$DATABASE_URL"; echo x >> migrated'
)
POSTGRES = format_service_table(
    "db", kind="postgres", prepare=MIGRATE, watch=["*.sql"], seed='psql $DB_URL -c "insert into t values (1)"'
)


def run_sql(app, statement):
    return app.run("exec", "--", "sh", "-c", 'psql "$DATABASE_URL" -Atc "$0"', statement).stdout.strip()


def run_redis(app, *words):
    script = 'redis-cli -u "$REDIS_URL" "$@"'
    return app.run("exec", "--", "sh", "-c", script, "-", *words).stdout.strip()


def test_data_outlives_everything_but_reset_and_the_password_shows_nowhere(sandbox):
    stack = format_service_table(needs=["db", "cache"]) + POSTGRES + format_service_table("cache", kind="redis")
    app = create_project(sandbox, stack, files={".env.local": "DATABASE_URL=postgres://me:staging-pass@staging/app\n"})
    first = run_json(app, "ensure")
    assert "DATABASE_URL in .env.local is overridden by devkit's own" in first["notes"]
    assert run_sql(app, "insert into t values (2); select sum(n) from t").endswith("3")
    assert run_sql(app, "show synchronous_commit; show fsync; show listen_addresses").split() == [
        "on",
        "on",
        "127.0.0.1",
    ]
    assert run_redis(app, "set", "k", "v") == "OK"

    env = fetch_server_info(first["url"])["env"]
    shown = [app.log(), (app.root / ".amp/dev-ports.json").read_text(), str(first)]
    shown += [app.run(*words).stdout for words in (["env"], ["env", "--json"], ["status"], ["url", "db"])]
    shown += list_command_lines(sandbox)
    for url in (env["DATABASE_URL"], env["REDIS_URL"]):
        assert url.rpartition("@")[0].rpartition(":")[2] not in "\n".join(shown)
    exported = subprocess.run(
        ["sh", "-c", 'eval "$(devkit env)"; echo "$DATABASE_URL"'], cwd=app.root, capture_output=True
    )
    assert exported.stdout.decode().strip() == env["DATABASE_URL"]
    no_password = subprocess.run(["psql", "-w", first["services"]["db"]["url"], "-c", ""], capture_output=True)
    assert b"password" in no_password.stderr

    app.write("1.sql", "")
    run_json(app, "ensure")
    assert (app.root / "migrated").read_text() == "x\nx\n"
    os.kill(run_json(app, "ensure")["services"]["db"]["pid"], signal.SIGKILL)
    os.kill(first["services"]["cache"]["pid"], signal.SIGSTOP)
    assert [each["action"] for each in run_json(app, "ensure")["services"].values()] == [
        "reused",
        "restarted",
        "restarted",
    ]
    app.write("devkit.toml", format_service_table())
    run_json(app, "ensure")
    app.write("devkit.toml", stack)
    for file in sandbox.home.glob("checkouts/*/databases/*/password"):
        file.write_text("damaged")
    run_json(app, "ensure", env={"PORT": str(sandbox.port + 30), "DEVKIT_DISPOSABLE": "1"})
    assert (run_sql(app, "select sum(n) from t"), run_redis(app, "get", "k")) == ("3", "v")
    assert run_sql(app, "show fsync; show autovacuum").split() == ["off", "off"]

    app.write(
        "devkit.toml", stack.replace("needs =", "seed = \"psql $DB_URL -c 'insert into t values (10)'\"\nneeds =")
    )
    run_json(app, "ensure")
    run_json(app, "reset", "db")
    assert (run_sql(app, "select sum(n) from t"), run_redis(app, "get", "k")) == ("11", "v")
    assert run_json(app, "reset", "web", status=2)["error"]["code"] == "not-a-database"

    shutil.rmtree(app.root)
    elsewhere = sandbox.checkout(name="elsewhere")
    kept = run_json(elsewhere, "gc")["databases"]
    assert [each["name"] for each in kept] == ["cache", "db"]
    assert all(Path(each["path"]).is_dir() for each in kept)
    assert "devkit gc --restore" in elsewhere.run("gc", "--databases").stdout
    assert not any(Path(each["path"]).exists() for each in kept)
    assert run_json(elsewhere, "gc", "--restore")["restored"] == kept


def test_commits_survive_sigkill_although_ci_is_set(sandbox):
    app = create_project(
        sandbox, format_service_table("db", kind="postgres"), format_service_table("cache", kind="redis")
    )
    run_json(app, "ensure", env={"CI": "1"})
    assert run_redis(app, "config", "get", "appendfsync").split() == ["appendfsync", "always"]
    assert run_sql(app, "show fsync; create table t (n int)").startswith("on")
    run_sql(app, "begin; insert into t values (1); commit;" * 20)
    sandbox.kill_all()
    run_json(app, "ensure")
    assert run_sql(app, "select count(*) from t") == "20"


@pytest.mark.opt_in
def test_postgres_runs_for_a_user_who_is_not_root(sandbox):
    """Run as root, this test becomes `nobody`, with a copy of devkit and the Python that a bare machine gets."""
    with tempfile.TemporaryDirectory() as temp_directory:
        app, options, env = (
            Path(temp_directory, "app"),
            {},
            {"DEVKIT_HOME": f"{temp_directory}/home", "TMUX_TMPDIR": temp_directory},
        )
        app.mkdir()
        (app / "devkit.toml").write_text(POSTGRES)
        python = BIN / "python"
        if os.getuid() == 0:
            bare = os.environ | {"PATH": "/usr/bin:/bin", "XDG_DATA_HOME": temp_directory}
            script = 'source "$0"; make_venv "$1"'
            subprocess.run(
                ["bash", "-ec", script, REPO / "templates/init/python.sh", f"{temp_directory}/venv"],
                env=bare,
                check=True,
            )
            libraries = next(Path(temp_directory).glob("venv/lib/*/site-packages"))
            shutil.copytree(REPO / "devkit", libraries / "devkit")
            install = [
                BIN / "uv",
                "pip",
                "install",
                "-q",
                "--system-certs",
                "-p",
                f"{temp_directory}/venv",
                "--link-mode",
                "copy",
            ]
            packages = ["httpx2", "libtmux", "msgspec", "psutil", "python-dotenv"]
            subprocess.run([*install, "-c", REPO / "requirements.lock", *packages], check=True)
            nobody, python = pwd.getpwnam("nobody"), Path(temp_directory, "venv/bin/python")
            for directory in (temp_directory, app):
                os.chown(directory, nobody.pw_uid, nobody.pw_gid)
            options, env = (
                {"user": nobody.pw_uid, "group": nobody.pw_gid},
                env | {"HOME": temp_directory, "SHELL": "/bin/sh"},
            )
        for words in (
            ["ensure"],
            ["exec", "--", "sh", "-c", "psql $DB_URL -Atc 'select n + 41 from t' > out"],
            ["stop"],
        ):
            done = subprocess.run(
                [python, "-m", "devkit", *words], cwd=app, env=sandbox.env | env, capture_output=True, **options
            )
            assert done.returncode == 0, done.stderr.decode()
        assert (app / "out").read_text() == "42\n"


def test_data_of_another_major_version_names_the_package():
    with pytest.raises(devkit.MachineError) as raised:
        find_server("postgres", os.environ, "9")
    assert "apt-get install postgresql-9" in raised.value.fix
