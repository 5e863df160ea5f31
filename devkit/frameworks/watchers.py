"""Programs that restart another program after an edit, and task runners that start several."""

from devkit.frameworks.descriptor import DevServer, Framework, LogSignatures


def _describe_watcher(command_pattern: str) -> DevServer:
    return DevServer(command_pattern=command_pattern, reload_mode="restart")


WATCHERS = (
    Framework(
        name="nodemon",
        dev_server=_describe_watcher(r"nodemon(?!\S)"),
        development_pattern=r"(?<!\S)nodemon(?!\S)",
        logs=LogSignatures(reloader_crash="app crashed - waiting"),
    ),
    Framework(
        name="tsx",
        dev_server=_describe_watcher(r"tsx watch\b"),
        logs=LogSignatures(reloader_crash=r"^Node\.js v[\d.]+$"),  # Node's last line: tsx prints none of its own
    ),
    Framework(name="Node watchers", dev_server=_describe_watcher(r"(?:node-dev|ts-node-dev|tsnd|tsc-watch)(?!\S)")),
    Framework(
        name="Python watchers",
        runtime="python",
        dev_server=_describe_watcher(r"(?:watchmedo|watchfiles|hupper)(?!\S)|adev runserver\b"),
    ),
    Framework(
        name="other watchers",
        runtime="other",
        dev_server=_describe_watcher(
            r"(?:air|reflex|modd|entr|rerun|watchexec|cargo-watch|dotnet-watch|bacon)(?!\S)|(?:cargo|dotnet) watch\b"
        ),
    ),
    Framework(
        name="a reload flag of any program",
        runtime="other",
        dev_server=_describe_watcher(r".* --(?:reload|watch|watch-path|py-autoreload)(?: |=|$)"),
    ),
    # Given a terminal, these draw a full-screen view and print no log.
    Framework(name="Turborepo", default_env={"TURBO_UI": "false"}),
    Framework(name="Nx", default_env={"NX_TUI": "false"}),
)
