"""Configs from files other than devkit.toml start real services."""

import json

from devkit.project import Project
from devkit.services import procfile_guard
from tests.support.service_projects import SERVER, fetch_server_info


def test_a_procfile_runs_with_dot_env_and_without_its_release_step(sandbox):
    app = sandbox.checkout({"Procfile": f"release: touch released\njob: sleep 600\nweb: {SERVER}\n", ".env": "A=1"})
    result = app.json("ensure")
    assert list(result["services"]) == ["job", "web"]
    assert "no devkit.toml; using Procfile" in result["notes"]
    assert fetch_server_info(result["url"])["env"]["A"] == "1"


def test_amps_services_yaml_runs_as_it_is(sandbox):
    content = f"""
services:
  site: &shared
    command: {SERVER}
    health: /healthz
    portal: {{title: Site}}
    env:
      API: ${{services.api.publicURL}}
      FLAG: on
      VERSION: 1.10
  api:
    <<: *shared
    port: {sandbox.port + 77}
"""
    result = sandbox.checkout({".amp/services.yaml": content}).json("ensure")
    env = fetch_server_info(result["url"])["env"]
    assert (env["PUBLIC_URL"], env["API"]) == (result["url"], f"http://localhost:{sandbox.port + 77}")
    assert (env["FLAG"], env["VERSION"]) == ("on", "1.10")


def test_a_launch_json_with_a_fixed_port_runs_in_two_checkouts(sandbox):
    port = sandbox.port + 77
    launch = {
        "name": "My App",
        "runtimeExecutable": "python3",
        "runtimeArgs": ["-m", "http.server", str(port)],
        "port": port,
    }
    files = {".claude/launch.json": json.dumps({"version": "0.0.1", "configurations": [launch]})}
    ports = [sandbox.checkout(files, name=name).json("ensure")["services"]["My-App"]["port"] for name in "ab"]
    assert ports == [port, sandbox.port + 11]


def test_procfile_that_would_migrate_a_remote_database_is_refused(sandbox):
    files = {
        "Procfile": "web: npm start",
        "package.json": json.dumps({"scripts": {"prestart": "prisma migrate deploy", "start": "node app.js"}}),
        ".env": "STORE=postgres://me:hunter2@db.example.test/app",
    }
    app = sandbox.checkout(files)
    error = app.json("ensure", status=1)["error"]
    assert error["code"] == "unmanaged-database" and "STORE names db.example.test" in error["message"]
    assert "hunter2" not in str(error) and not app.log()
    with app.acting():
        app.write(".env.local", "STORE=postgres://localhost/app")
        procfile_guard.check_migrations(Project.load())
