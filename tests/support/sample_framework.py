"""A framework that does not exist, to show that one descriptor is all that a new framework needs."""

from devkit.frameworks import registry
from devkit.frameworks.descriptor import (
    AppRole,
    AppSettings,
    DatabaseSetup,
    DevServer,
    EntryFile,
    EnvLoader,
    Framework,
    LoginAdapter,
    LogSignatures,
    PortFlag,
)

ACME = Framework(
    name="Acme",
    runtime="python",
    programs=("acme",),
    role=AppRole.SERVER_RENDERED,
    npm_packages=("@acme/kit",),
    entry_file=EntryFile(
        path="bin/acme.py",
        dev_command="{python} bin/acme.py serve $PORT",
        inspect_app=lambda source: AppSettings(
            requirements=("acme",), database=DatabaseSetup(migrate_command="{python} bin/acme.py upgrade")
        ),
    ),
    dev_server=DevServer(command_pattern="acme serve", reload_mode="restart", port_flag=PortFlag(names=("--listen",))),
    default_env={"ACME_PLAIN_LOG": "1"},
    env_loaders=(EnvLoader(files=(".env.local",)),),
    login=LoginAdapter(
        name="acme", runtime="python", script="run.py", source_suffix=".py", source_pattern=r"^# acme\.sessions"
    ),
    logs=LogSignatures(reloader_crash="acme: app exited", request_path_prefix="while serving", library_path="/acme/"),
)
ACME_FILES = {
    "bin/acme.py": """\
# acme.sessions
import http.server, sys
http.server.HTTPServer(("127.0.0.1", int(sys.argv[2])), http.server.SimpleHTTPRequestHandler).serve_forever()
"""
}


def register_acme(monkeypatch):
    monkeypatch.setattr(registry, "FRAMEWORKS", [*registry.FRAMEWORKS, ACME])
