"""The minimal files with which `init` detects each kind of app, and a home directory for tests of setup."""

import json


def build_package_json(scripts=None, dependencies=(), /, **fields):
    return json.dumps({"scripts": scripts or {}, "devDependencies": dict.fromkeys(dependencies, "*"), **fields})


def prefix_paths(directory, files):
    return {f"{directory}/{name}": text for name, text in files.items()}


def write_files(directory, files):
    """Write `files`, a dict of relative path to text or bytes, and return `directory`."""
    directory.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return directory


def snapshot_files(root):
    """Return the bytes, mode and modification time of each file under `root`."""
    paths = (path for path in root.rglob("*") if ".git" not in path.relative_to(root).parts and path.is_file())
    return {path: (path.read_bytes(), path.stat().st_mode, path.stat().st_mtime_ns) for path in paths}


def use_private_home(sandbox, monkeypatch, home):
    """Make `home` the home directory of `sandbox` and of this process, since setup may write the user's files."""
    home.mkdir()
    real_home = sandbox.env["HOME"]
    variables = {
        "HOME": home,
        "XDG_CONFIG_HOME": home / ".config",
        "XDG_DATA_HOME": home / ".local/share",
        "CLAUDE_CONFIG_DIR": home / ".claude",
        "CODEX_HOME": home / ".codex",
        "COPILOT_HOME": home / ".copilot",
        "PATH": f"{sandbox.env['PATH']}:{home}/.local/bin",
        # Installs still use the real user's settings and caches.
        "npm_config_userconfig": f"{real_home}/.npmrc",
        "npm_config_cache": f"{real_home}/.npm",
        "npm_config_prefer_offline": "true",
        "PIP_CACHE_DIR": f"{real_home}/.cache/pip",
        "UV_CACHE_DIR": f"{real_home}/.cache/uv",
        "ASTRO_TELEMETRY_DISABLED": "1",
    }
    for key, value in variables.items():
        sandbox.env[key] = str(value)
        monkeypatch.setenv(key, str(value))
    return home


VITE = {
    "package.json": build_package_json({"dev": "vite", "test": "vitest"}, ["vite"]),
    "index.html": "<p>hello</p>",
}
FASTAPI = {"main.py": "from fastapi import FastAPI\napp = FastAPI()\n", "requirements.txt": "fastapi\nuvicorn\n"}
DJANGO = {
    "manage.py": "from django.core.management import execute_from_command_line\n",
    "site/settings.py": "DATABASES = {'default': {'ENGINE': 'django.db.backends.sqlite3', 'NAME': 'db.sqlite3'}}\n",
    "requirements.txt": "django\n",
}
PRISMA_SCHEMA = (
    'datasource db {\n provider = "postgresql"\n url = env("DATABASE_URL")\n directUrl = env("DIRECT_URL")\n}'
)
STATIC = {
    "devkit.toml": '[services.web]\ncommand = "python3 -m http.server $PORT --bind 127.0.0.1"\n',
    "index.html": "<title>Static</title><h1>Hello</h1><button onclick='this.textContent=\"Saved\"'>Save</button>",
}
