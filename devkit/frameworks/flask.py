"""Flask."""

import shlex

from devkit.frameworks.descriptor import (
    AppClass,
    AppObject,
    AppRole,
    Dialect,
    EnvFileFlags,
    EnvLoader,
    Framework,
    LoginAdapter,
    LogSignatures,
)


def _build_dev_command(app: AppObject) -> str:
    target = shlex.quote(f"{app.file.relative_to(app.project_directory)}:{app.name}")
    return f"{{python}} -m flask --app {target} run --debug --port $PORT"


FLASK = Framework(
    name="Flask",
    runtime="python",
    programs=("flask",),
    role=AppRole.SERVER_RENDERED,
    app_class=AppClass(
        module="flask", name="Flask", requirements={"flask": "flask"}, build_dev_command=_build_dev_command
    ),
    reloader_variable="WERKZEUG_RUN_MAIN",
    env_loaders=(EnvLoader(files=(".flaskenv", ".env"), dialect=Dialect.PYTHON, is_optional=True),),
    env_file_flags=EnvFileFlags(names=("-e",), dialect=Dialect.PYTHON),
    login=LoginAdapter(
        name="flask",
        runtime="python",
        script="run.py",
        source_suffix=".py",
        source_pattern=r"^\s*(from|import) flask(_login|_security)?\b",
        command_pattern=r"\bflask\b",
        binds_user_agent=True,  # Flask-Login's session protection
    ),
    logs=LogSignatures(request_path_prefix="Exception on"),
)
