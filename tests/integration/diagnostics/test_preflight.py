import devkit
from tests.support.cookie_client import ADMIN, MEMBER, CookieClient
from tests.support.sandbox import wait_until

WEB = '[services.web]\ncommand = "python -m http.server --bind 127.0.0.1 $PORT"\n'
LOGIN = """
[dev]
users = ["admin@example.test"]
login = { command = '''test "$DEVKIT_EMAIL" = admin@example.test || { echo "no such user" >&2; exit 1; }
                       echo '{"cookies": {"sid": "1"}}' ''' }
"""


def index_checks(report):
    return {check["name"]: check for check in report["checks"]}


def test_each_failure_has_its_fix_and_the_fixes_work(sandbox):
    keys = 'secrets = ["SESSION_SECRET"]\nrequired = ["STRIPE_KEY"]\n'
    credits = '[dev.checks.credits]\ncommand = "cat credits-of-$DEVKIT_EMAIL; echo key $STRIPE_KEY; test -e paid"\n'
    app = sandbox.checkout({"devkit.toml": keys + WEB + LOGIN + credits + 'fix = "touch paid"'})
    checks = index_checks(app.json("preflight", status=1))
    assert {name: check["fix"] for name, check in checks.items() if not check["ok"]} == {
        "secret:SESSION_SECRET": "devkit ensure",
        "required:STRIPE_KEY": "ask for it, and add STRIPE_KEY=… to .env.local",
        "service:web": "devkit ensure",
        "door": "devkit ensure",
        "credits": "touch paid",
    }
    assert f"credits-of-{ADMIN}" in checks["credits"]["detail"]
    assert not sandbox.processes() and not (app.root / ".env.local").exists()

    app.write(".env.local", "STRIPE_KEY=sk_test_0123456789\n")
    client = CookieClient.connect(app)
    assert [check["name"] for check in client.get_json("/__dev/preflight", 503)["checks"] if not check["ok"]] == [
        "credits"
    ]
    app.write("paid", "")
    text = app.run("preflight").stdout
    assert text.endswith("ready\n") and "key ***" in text
    assert client.get_json("/__dev/preflight") == app.json("preflight") == devkit.preflight(cwd=app.root).json()

    user = index_checks(client.get_json(f"/__dev/preflight?user={MEMBER}", 503))["user"]
    assert user["detail"] == f"no such user\nknown users: {ADMIN}"


def test_checks_run_concurrently_and_one_that_hangs_is_ended(sandbox):
    rendezvous = "touch {}; until test -e {}; do sleep 0.02; done"
    checks = {
        "one": (rendezvous.format(1, 2), 60),
        "two": (rendezvous.format(2, 1), 60),
        "hangs": ("echo waiting; sleep 999", 1),
    }
    tables = (
        f'[dev.checks.{name}]\ncommand = "{run}"\ntimeout = {timeout}\n' for name, (run, timeout) in checks.items()
    )
    app = sandbox.checkout({"devkit.toml": WEB + "".join(tables)})
    checks_by_name = index_checks(app.json("preflight", status=1))
    assert checks_by_name["one"]["ok"] and checks_by_name["two"]["ok"]
    assert checks_by_name["hangs"]["detail"] == "gave no answer in 1 s\nwaiting"
    assert "devkit exec -- sh -c 'echo waiting; sleep 999'" in checks_by_name["hangs"]["fix"]
    wait_until(lambda: not sandbox.processes())


def test_a_projects_check_never_takes_the_name_of_one_of_ours(sandbox):
    project_checks = '[dev.checks.user]\ncommand = "false"\n[dev.checks.tmux]\ncommand = "false"\n'
    checks_by_name = index_checks(
        sandbox.checkout({"devkit.toml": WEB + LOGIN + project_checks}).json("preflight", status=1)
    )
    assert [checks_by_name[name]["ok"] for name in ("user", "tmux", "project:user", "project:tmux")] == [
        True,
        True,
        False,
        False,
    ]


def test_a_missing_tmux_and_a_browser_that_does_not_run(sandbox):
    app = sandbox.checkout({"devkit.toml": WEB, "chrome": "#!/bin/sh\necho libnss3.so: not found >&2; exit 127"})
    (app.root / "chrome").chmod(0o755)
    env = {"PATH": str(app.root), "DEVKIT_BROWSER": str(app.root / "chrome")}
    checks_by_name = index_checks(app.json("preflight", status=1, env=env))
    assert "install tmux" in checks_by_name["tmux"]["fix"]
    assert "libnss3.so" in checks_by_name["browser"]["detail"] and "install" in checks_by_name["browser"]["fix"]


def test_a_warm_preflight_runs_a_project_check_once_when_a_database_password_is_missing(sandbox):
    check = '[services.cache]\nkind = "redis"\n[dev.checks.own]\ncommand = "echo ran | tee -a runs"\n'
    app = sandbox.checkout({"devkit.toml": WEB + check})
    app.run("ensure")
    (password_file,) = sandbox.home.rglob("databases/*/password")
    password_file.unlink()
    report = app.json("preflight", status=None)
    assert index_checks(report)["own"] == {"name": "own", "ok": True, "detail": "ran", "fix": None}
    assert (app.root / "runs").read_text() == "ran\n"
