"""Programs and libraries that load env files for another program."""

from devkit.frameworks.descriptor import Dialect, EnvFileFlags, EnvLoader, Framework

# The order that several frameworks share. Unlike in Vite, `.env.local` overrides `.env.MODE`.
DOTENV_FLOW_FILES = (".env", ".env.{mode}", ".env.local", ".env.{mode}.local")
# Libraries that load the files that the app's source names. The first pattern found in a module decides its dialect.
LIBRARY_DIALECTS = {
    r"\bread_env\b|\bdecouple\b|starlette\.config": Dialect.LITERAL,
    r"\b(load_dotenv|dotenv_values|env_file)\b": Dialect.PYTHON,
    r"dotenv-expand|dotenvx|\bexpandVariables\b": Dialect.NODE_EXPAND,
    r"""["']dotenv(/config)?["']|\b(loadEnvFile|envFilePath)\b""": Dialect.NODE,
}
_DEFAULT_LOADER = EnvLoader(files=(".env",))
_OVERRIDE_FLAG = r"(?<!\S)(?:-o|--override|--overload)(?!\S)"

ENV_TOOLS = (
    Framework(
        name="dotenv-cli",
        programs=("dotenv",),
        env_loaders=(EnvLoader(files=DOTENV_FLOW_FILES, argument_pattern=r"(?<!\S)-c(?!\S)"), _DEFAULT_LOADER),
        env_file_flags=EnvFileFlags(
            names=("-e", "-f", "--file"), dialect=Dialect.NODE_EXPAND, override_pattern=_OVERRIDE_FLAG
        ),
    ),
    Framework(
        name="dotenvx",
        programs=("dotenvx",),
        env_loaders=(_DEFAULT_LOADER,),
        env_file_flags=EnvFileFlags(names=("-f",), dialect=Dialect.NODE_EXPAND, override_pattern=_OVERRIDE_FLAG),
    ),
    Framework(
        name="env-cmd",
        programs=("env-cmd",),
        env_loaders=(_DEFAULT_LOADER,),
        env_file_flags=EnvFileFlags(
            names=("-f", "--file"), dialect=Dialect.NODE, override_pattern=r"^(?!.*--no-override)."
        ),
    ),
    Framework(
        name="dotenv-flow",
        programs=("dotenv-flow",),
        env_loaders=(EnvLoader(files=DOTENV_FLOW_FILES, has_modes=True, import_pattern="dotenv-flow(?:/config)?"),),
    ),
    Framework(name="dotenv gem", runtime="ruby", env_loaders=(EnvLoader(files=DOTENV_FLOW_FILES, gem="dotenv"),)),
)
