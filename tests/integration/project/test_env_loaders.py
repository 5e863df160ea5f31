"""An app sees the same values with devkit as without it. The loaders here are the real ones."""

import json
import subprocess
import sys

import pytest

from devkit.frameworks.descriptor import Dialect
from devkit.project import envfile
from tests.support import starters
from tests.support.service_environment import get_environment
from tests.support.service_projects import fetch_text, format_service_table

LOCAL_FILE = r"""
VITE_SITE=shop.test
VITE_BOTH=local
VITE_MODE=local
VITE_BARE=https://$VITE_SITE/v1
VITE_BRACED='${VITE_SITE}/x'
VITE_FROM_BASE=${VITE_BASE}/x
VITE_NESTED=${UNSET_ONE:-${VITE_SITE}}
VITE_NO_COLON=${UNSET_ONE-fallback}
VITE_BACKTICKS=`it's "open"`
VITE_JSON="{"beta":1}"
VITE_PASSWORD=pa$word
VITE_ESCAPED=pa\$word
VITE_HASH=a#b
VITE_TAB="a\tb\nc"
VITE_CALLER=file
VITE_COLON: value
"""


FILES = {
    ".env": "VITE_BASE=base\nVITE_BOTH=base\n",
    ".env.local": LOCAL_FILE + "not an assignment\n",
    ".env.development": "VITE_MODE=development\n",
    ".env.development.local": "VITE_BOTH=development-local\n",
}


PRINT_PYTHON_ENV = "import json, os; print(json.dumps(dict(os.environ)))"


def run_loader(loader, directory, env):
    if loader == "python-dotenv":
        argv = [sys.executable, "app.py"]
    else:
        modules = starters.cached(loader) / "node_modules"
        expression = {
            "vite": f"(await import('{modules}/vite/dist/node/index.js')).loadEnv('development', '.')",
            "next": f"(await import('{modules}/@next/env/dist/index.js')).default.loadEnvConfig('.', true).combinedEnv",
        }[loader]
        argv = ["node", "--input-type=module", "-e", f"console.log(JSON.stringify({expression}))"]
    output = subprocess.run(argv, cwd=directory, env=env, capture_output=True, check=True, timeout=100).stdout
    return {key: value for key, value in json.loads(output).items() if key.startswith("VITE_")}


@pytest.mark.parametrize(
    ("loader", "script"),
    [
        ("vite", "vite"),
        ("vite", "concurrently vite 'node api.js'"),
        ("next", "next dev"),
        ("next", "make serve"),
        ("python-dotenv", "python app.py"),
    ],
)
def test_loader_reads_the_same_values_with_and_without_devkit(sandbox, loader, script):
    source = f"from dotenv import load_dotenv\nload_dotenv('.env')\nload_dotenv('.env.local')\n{PRINT_PYTHON_ENV}"
    package = json.dumps({"scripts": {"dev": script}, "dependencies": {loader: "*"}})
    app = sandbox.checkout({**FILES, "package.json": package, **({"app.py": source} if "python" in loader else {})})
    caller = {"VITE_CALLER": "caller"}
    expected = run_loader(loader, app.root, app.environment(caller))
    assert (expected["VITE_SITE"], expected["VITE_CALLER"]) == ("shop.test", "caller")
    assert run_loader(loader, app.root, get_environment(app, env=caller)) == expected
    assert run_loader(loader, app.root, get_environment(app, None, "npm run dev", caller)) == expected


def test_vite_dialect_matches_vite(sandbox):
    # Vite's parser, unlike dotenv's, rejects `KEY: value` and ends a value at an inner quote.
    lines = [line for line in LOCAL_FILE.splitlines() if not line.startswith(("VITE_COLON", "VITE_JSON"))]
    app = sandbox.checkout({".env": "\n".join([*lines, "VITE_BASE=later"])})
    values = envfile.resolve_entries(envfile.read_entries(app.root / ".env", dialect=Dialect.NODE_EXPAND), {})
    assert values == run_loader("vite", app.root, app.environment())


def test_running_vite_serves_the_value_of_its_highest_precedence_file(sandbox):
    config = 'secrets = ["VITE_TOKEN"]\n' + format_service_table(command="npm run dev -- --port $PORT")
    files = {**FILES, "devkit.toml": config, "src/env.js": "console.log(import.meta.env)"}
    module = fetch_text(starters.checkout(sandbox, "vite", files=files).json("ensure")["url"] + "/src/env.js")
    assert '"VITE_BOTH": "development-local"' in module and '"VITE_MODE": "development"' in module
    assert '"VITE_TOKEN": "' in module


def test_callers_variable_overrides_a_file_and_a_managed_database_overrides_both(sandbox):
    local_file = "DATABASE_URL=file\nHOST_NAME=file\nAPI=${HOST_NAME}/api"
    app = sandbox.checkout({"devkit.toml": format_service_table(env={"OWN": "${HOST_NAME}"}), ".env.local": local_file})
    caller = {"DATABASE_URL": "scratch", "HOST_NAME": "caller"}
    assert app.run("exec", "--", "printenv", "DATABASE_URL", "API", env=caller).stdout == "scratch\ncaller/api\n"
    assert get_environment(app, env=caller)["OWN"] == "caller"
    app.write("devkit.toml", format_service_table() + format_service_table("db", kind="postgres"))
    for name in ("web", None):
        assert get_environment(app, name, env=caller)["DATABASE_URL"].startswith("postgres")


def test_override_by_one_caller_is_noted_and_restarts_nothing_for_another(sandbox):
    app = sandbox.checkout({"devkit.toml": format_service_table(), ".env.local": "KEY=file"})
    assert "KEY in .env.local is overridden by your shell's" in app.json("ensure", env={"KEY": "caller"})["notes"]
    assert app.json("ensure")["services"]["web"]["action"] == "reused"
