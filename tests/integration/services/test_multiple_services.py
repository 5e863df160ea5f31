"""Several services: order, kinds of health, environment, prepare and seed."""

import os
import signal
import subprocess

from devkit.project import Project
from tests.support.in_process_cli import run_json
from tests.support.sandbox import is_alive, wait_until
from tests.support.service_projects import (
    SERVER,
    create_project,
    fetch_server_info,
    format_service_table,
    list_live_pids,
    list_started_pids,
)


def get_actions(result):
    return {name: each["action"] for name, each in result["services"].items()}


def test_every_kind_of_health_in_needs_order_and_in_parallel(sandbox):
    app = create_project(
        sandbox,
        format_service_table("web", needs=["api", "queue", "logged", "checked"], command=f"test -e logged && {SERVER}"),
        # Each of these two waits for the other to have begun.
        format_service_table("api", command=f"touch api; {SERVER} --after queue", health="/healthz", ports=["metrics"]),
        format_service_table("queue", command=f"touch queue; {SERVER} --after api", health="tcp"),
        format_service_table("logged", command="touch logged; echo 'all set'; sleep 600", health={"log": "all s.t"}),
        format_service_table("checked", command="touch up; sleep 600", health={"command": "test -e up"}),
        format_service_table("worker", command="exec sleep 600"),
    )
    first = run_json(app, "ensure")
    assert set(get_actions(first).values()) == {"started"}
    assert first["services"]["worker"]["url"] is None
    env = fetch_server_info(first["url"])["env"]
    assert fetch_server_info(env["API_URL"])["pid"] == first["services"]["api"]["pid"]
    assert len({env["PORT"], env["API_PORT"], env["METRICS_PORT"], env["QUEUE_PORT"]}) == 4

    (app.root / "up").unlink()
    os.kill(first["services"]["worker"]["pid"], signal.SIGSTOP)
    assert {name for name, action in get_actions(run_json(app, "ensure")).items() if action != "reused"} == {
        "checked",
        "worker",
    }


def test_a_service_whose_dependency_failed_is_not_started(sandbox):
    app = create_project(
        sandbox,
        format_service_table(needs=["api"]),
        format_service_table("api", command="echo broken; exit 3"),
        format_service_table("docs", health="/"),
    )
    result = run_json(app, "ensure", status=1)
    assert get_actions(result) == {"web": "skipped", "api": "failed", "docs": "started"}
    assert "web was not started: it needs api, which failed" in result["error"]["message"]
    assert get_actions(run_json(app, "ensure", "docs")) == {"docs": "reused"}
    assert "nearest is 'docs'" in run_json(app, "ensure", "dcos", status=2)["error"]["message"]


def test_a_worker_that_dies_while_it_loads_or_while_others_start_is_a_failure(sandbox):
    loading = "import time\nwhile time.process_time() < 0.3: pass\nimport nope"
    after = """until grep -qs '"exit": [0-9]' "$(cat {}).out"; do sleep 0.2; done""".format  # its runner says so
    app = create_project(
        sandbox,
        format_service_table(flags="--after go"),
        format_service_table("loads", command=f"echo $DEVKIT_RUN > loads; python -c '{loading}'"),
        format_service_table(
            "later", command="echo $DEVKIT_RUN > later; until test -e die; do sleep 0.2; done; exit 4"
        ),
        format_service_table(
            "trigger", command=f"touch die; {after('loads')}; {after('later')}; touch go; sleep 600", needs=["later"]
        ),
    )
    result = run_json(app, "ensure", status=1)
    assert get_actions(result) == {"web": "started", "loads": "failed", "later": "failed", "trigger": "started"}


def test_adding_and_removing_a_service_leaves_the_others_alone(sandbox):
    app = create_project(sandbox)
    run_json(app, "ensure")
    app.write(
        "devkit.toml",
        format_service_table() + "".join(format_service_table(f"s{n}", command="exec sleep 600") for n in range(11)),
    )
    grown = run_json(app, "ensure")
    assert grown["services"]["web"]["action"] == "reused"
    assert len(grown["ports"]) == 13
    app.write("devkit.toml", format_service_table())
    assert get_actions(run_json(app, "ensure")) == {"web": "reused"}
    assert not is_alive(grown["services"]["s3"]["pid"])


def test_the_environment_has_its_stated_order(sandbox):
    local = "A=file\nB=file\nPORT=1\nHOST=h\nLITERAL='x${NOPE}y'\nAPI=\"${HOST}/api\"\nSELF=${DEVKIT_URL}/cb\n"
    own = {"A": "own", "N": 4, "YES": True, "AT": "${services.api.url}:${services.api.ports.admin}"}
    app = create_project(
        sandbox,
        format_service_table(env=own),
        format_service_table("api", health="/", ports=["admin"]),
        files={".env.local": local},
    )
    result = run_json(app, "ensure", env={"A": "caller", "B": "caller", "C": "caller"})
    env = fetch_server_info(result["url"])["env"]
    assert [env[key] for key in ("A", "B", "C", "N", "YES")] == ["own", "caller", "caller", "4", "true"]
    assert (env["LITERAL"], env["API"], env["SELF"]) == ("x${NOPE}y", "h/api", result["url"] + "/cb")
    assert env["PORT"] == str(result["services"]["web"]["port"])
    assert env["AT"] == f"{result['services']['api']['url']}:{env['ADMIN_PORT']}"
    assert "PORT in .env.local is overridden by devkit's own" in result["notes"]


def test_what_came_from_another_checkout_is_dropped(sandbox):
    one = create_project(
        sandbox,
        format_service_table(),
        format_service_table("api", health="/"),
        name="one",
        files={".env.local": "ONLY_ONE=1"},
    )
    two = create_project(sandbox, name="two")
    inherited = fetch_server_info(run_json(one, "ensure")["url"])["env"] | {"MINE": "1"}
    env = fetch_server_info(run_json(two, "ensure", env=inherited | {"PORT": str(sandbox.port + 50)})["url"])["env"]
    assert not {"ONLY_ONE", "API_URL", "API_PORT"} & set(env)
    assert (env["MINE"], env["DEVKIT_CHECKOUT"]) == ("1", str(two.root))
    assert run_json(two, "ensure", env=inherited)["url"] == f"http://localhost:{sandbox.port + 50}"
    run_json(one, "stop")
    assert len(list_live_pids(two)) == 1


def test_a_reference_follows_a_service_with_its_own_port_and_certificate(sandbox):
    app = create_project(
        sandbox,
        format_service_table(env={"API": "${services.api.url}"}),
        format_service_table("api", "--port 0 --certificate own.pem", health="/healthz"),
    )
    make = (
        "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=x -keyout own.pem -out own.pem"
    )
    subprocess.run(make.split(), cwd=app.root, check=True, capture_output=True)
    result = run_json(app, "ensure")
    api = result["services"]["api"]
    assert api["url"] == f"https://localhost:{api['port']}" == fetch_server_info(result["url"])["env"]["API"]
    assert fetch_server_info(api["url"])["pid"] == api["pid"]
    assert set(get_actions(run_json(app, "ensure")).values()) == {"reused"}


def test_prepare_runs_first_and_on_change_and_seed_until_it_succeeds(sandbox):
    steps = {
        "prepare": "echo prepare >> ../steps; echo more >> deps.lock",
        "seed": "echo seed >> ../steps; test -e ../ok",
    }
    app = create_project(
        sandbox, format_service_table(cwd="site", watch=["deps.lock"], **steps), files={"site/deps.lock": "1"}
    )
    assert run_json(app, "ensure", status=1)["error"]["code"] == "seed-failed"
    app.write("ok", "")
    assert [get_actions(run_json(app, verb))["web"] for verb in ("ensure", "ensure", "restart")] == [
        "started",
        "reused",
        "restarted",
    ]
    app.write("site/deps.lock", "2")
    assert [get_actions(run_json(app, "ensure"))["web"] for _ in range(2)] == ["restarted", "reused"]
    assert (app.root / "steps").read_text().split() == ["prepare", "seed", "seed", "prepare"]


def test_a_seed_outlives_a_killed_ensure_and_is_not_run_twice(sandbox):
    app = create_project(
        sandbox, format_service_table(seed="echo seed >> steps; until test -e go; do sleep 0.05; done")
    )
    with app.spawn("ensure") as first:
        wait_until((app.root / "steps").exists)
        first.kill()
    app.write("go", "")
    run_json(app, "ensure")
    assert (app.root / "steps").read_text() == "seed\n"


def test_with_a_stop_command_health_alone_decides(sandbox):
    """As with `docker compose up -d`: a daemon that is none of ours holds the listener."""
    app = create_project(sandbox, format_service_table(command="echo $PORT > up", stop="touch down", health="/healthz"))
    daemon = f"until test -s up; do sleep 0.02; done; exec {SERVER} --port $(cat up)"
    with subprocess.Popen(daemon, shell=True, cwd=app.root, stdout=subprocess.DEVNULL) as outside:
        try:
            assert fetch_server_info(run_json(app, "ensure")["url"])["pid"] == outside.pid
            assert get_actions(run_json(app, "ensure")) == {"web": "reused"}
            run_json(app, "stop")
            assert (app.root / "down").exists()
            assert outside.poll() is None
        finally:
            outside.kill()


def test_required_keys_come_from_a_person_or_the_main_worktree(sandbox):
    app = create_project(sandbox, 'required = ["STRIPE_KEY"]\nsecrets = ["S"]', format_service_table())
    app.git("add", ".")
    app.git("commit", "-m", "app")
    assert run_json(app, "ensure", status=2)["error"]["code"] == "required-missing"
    assert not list_started_pids(app)
    with (app.root / ".env.local").open("a") as file:
        file.write('STRIPE_KEY="it\'s ${A:-a} secret"\nOTHER=1\n')
    app.git("worktree", "add", "../tree")
    tree = sandbox.checkout(name="tree", git=False)
    env = fetch_server_info(run_json(tree, "ensure")["url"])["env"]
    assert env["STRIPE_KEY"] == "it's a secret"
    assert "OTHER" not in env
    assert env["S"] not in (app.root / ".env.local").read_text()
    assert tree.git("status", "--porcelain") == "?? starts\n"


def test_a_tracked_env_file_is_never_written(sandbox):
    app = create_project(sandbox, 'secrets = ["S"]', format_service_table(), files={".env.local": "A=1\n"})
    app.git("add", ".")
    assert run_json(app, "ensure", status=2)["error"]["code"] == "env-file-tracked"
    assert (
        fetch_server_info(run_json(app, "ensure", env={"S": "from the shell"})["url"])["env"]["S"] == "from the shell"
    )
    assert (app.root / ".env.local").read_text() == "A=1\n"


def test_a_secret_in_a_services_own_directory_is_not_replaced_and_a_changed_key_restarts(sandbox):
    config = 'secrets = ["S"]\nrequired = ["KEY"]'
    app = create_project(sandbox, config, format_service_table(cwd="api"), files={"api/.env": "S=the-apps-own"})
    for key, action in (("wrong", "started"), ("right", "restarted")):
        result = run_json(app, "ensure", env={"KEY": key})
        env = fetch_server_info(result["url"])["env"]
        assert (get_actions(result)["web"], env["S"], env["KEY"]) == (action, "the-apps-own", key)


def test_a_worker_that_keeps_crashing_is_reported_with_its_output(sandbox):
    # Each life is far shorter than the last, so a slow start cannot make it outlast the wait.
    command = "set -- 2.4 1.6 0.7; echo >> runs; run=$(($(wc -l < runs))); sleep ${!run}; echo no broker; exit 3"
    app = create_project(sandbox, format_service_table("job", command=command, health="process", stop="true"))
    run_json(app, "ensure", status=None)
    wait_until(lambda: run_json(app, "status")["services"]["job"]["state"] in ("dead", "stopped"))
    for _ in range(2):
        assert "no broker" in run_json(app, "ensure", status=1)["error"]["message"]


def test_a_secret_stays_masked_for_a_caller_who_lacks_it(sandbox):
    app = create_project(sandbox, format_service_table())
    run_json(app, "ensure", env={"API_TOKEN": "from-another-shell"})
    with app.acting():
        assert Project.load().mask("a from-another-shell b") == "a *** b"


def test_a_missing_package_manager_is_not_told_to_install_packages(sandbox):
    app = create_project(
        sandbox, format_service_table(command="PATH=/nowhere pnpm run dev"), files={"package.json": "{}"}
    )
    assert "devkit provision tools pnpm" in run_json(app, "ensure", status=1)["error"]["fix"]


def test_a_failing_stop_command_is_reported(sandbox):
    app = create_project(sandbox, format_service_table(stop="echo no daemon >&2; exit 1"))
    run_json(app, "ensure")
    assert "no daemon" in run_json(app, "stop", status=1)["error"]["message"]
    assert not list_live_pids(app)


def test_stop_ends_a_prepare_that_hangs(sandbox):
    app = create_project(sandbox, format_service_table(prepare="touch asking; read answer"))
    with app.spawn("ensure") as ensure:
        wait_until((app.root / "asking").exists)
        run_json(app, "stop")
        assert ensure.wait(30) == 1
    wait_until(lambda: not sandbox.processes())


def test_a_file_that_appears_during_prepare_is_prepared_too(sandbox):
    app = create_project(
        sandbox, format_service_table(prepare="ls m > seen; touch m/2", watch=["m/*"]), files={"m/1": ""}
    )
    run_json(app, "ensure")
    assert (app.root / "seen").read_text() == "1\n2\n"


def test_a_project_with_no_front_service_says_how_to_get_one(sandbox):
    app = create_project(sandbox, format_service_table("site"), format_service_table("jobs", command="sleep 600"))
    assert 'set front = "site"' in app.run("ensure").stdout
