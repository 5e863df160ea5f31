"""From a stopped server to the cause of a broken signed-in page: the calls it takes, and the bytes they print.

The peers take the shortest path, by someone who knows the form's fields, the password and a free port.
"""

import sys
import tempfile

from benchmarks.peers import Peers, run, table
from tests.support.sandbox import BIN, REPO, Sandbox

USER, PASSWORD, CAUSE = "admin@example.test", "known to the benchmark", "ZeroDivisionError"


def main():
    with (
        tempfile.TemporaryDirectory() as directory,
        Sandbox(directory) as sandbox,
        Peers(f"{directory}/peers") as peers,
    ):
        app = sandbox.checkout(copy=REPO / "examples/django")
        with (app.root / "shop/views.py").open("a") as views:
            views.write("\n\n@login_required\ndef orders(request):\n    return request.user.pk / 0\n")
        app.run("ensure")
        set_password = f"u = User.objects.get(email={USER!r}); u.set_password({PASSWORD!r}); u.save()"
        app.run("exec", "--", "python", "manage.py", "shell", "-c", set_password)
        app.run("stop")

        devkit_results = [
            run([BIN / "devkit", "shot", "/orders", "--as", USER], app.environment(), app.root, check=False)
        ]
        app.run("stop")
        port, browser = sandbox.port + 200, peers.agent_browser
        calls = [
            peers.pm2("start", sys.executable, "--name", "web", "--", "manage.py", "runserver", port),
            peers.wait_on(f"http-get://127.0.0.1:{port}"),
            browser("open", f"http://127.0.0.1:{port}/orders"),
            browser("fill", "[name=username]", USER),
            browser("fill", "[name=password]", PASSWORD),
            browser("click", "main button"),
            browser("wait", "--load", "networkidle"),
            browser("screenshot", peers.directory / "orders.png"),
            peers.pm2("logs", "web", "--nostream"),
        ]
        peer_results = [run(call, peers.env | {"SECRET_KEY": "x" * 40}, app.root) for call in calls]
    rows = []
    for tool, results in (("devkit", devkit_results), ("pm2, wait-on and agent-browser", peer_results)):
        printed = "".join(result.stdout + result.stderr for result in results)
        assert CAUSE in printed, printed
        rows.append((tool, len(results), f"{len(printed.encode()):,}"))
    print(table(("tools", "calls", "bytes printed"), rows))


if __name__ == "__main__":
    main()
