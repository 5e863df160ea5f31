"""Servers of which devkit knows little more than the command line. One that needs more gets a file of its own."""

from devkit.frameworks.descriptor import DevServer, EnvLoader, Framework, LogSignatures, PortFlag
from devkit.frameworks.env_tools import DOTENV_FLOW_FILES
from devkit.frameworks.vite import VITE_ENV_LOADER

_DOTENV_FLOW_LOADER = EnvLoader(files=DOTENV_FLOW_FILES, has_modes=True)

SERVERS = (
    Framework(
        name="uvicorn",
        runtime="python",
        # Its reloader, when started from code, differs from its worker pool only in the log.
        logs=LogSignatures(
            reloader_crash=r"^Process SpawnProcess-\d+:", reloader_pid_prefix=r"Started reloader process \["
        ),
    ),
    Framework(
        name="Python production servers",
        runtime="python",
        production_pattern=r"\b(?:gunicorn|uwsgi|daphne|hypercorn|waitress-serve)\b",
    ),
    Framework(
        name="Vue CLI",
        programs=("vue-cli-service",),
        dev_server=DevServer(command_pattern="vue-cli-service serve", identifies_app=True),
        env_loaders=(_DOTENV_FLOW_LOADER,),
        public_env_prefixes=("VUE_APP_",),
    ),
    Framework(
        name="webpack",
        dev_server=DevServer(command_pattern="webpack serve", port_flag=PortFlag(), identifies_app=True),
    ),
    Framework(
        name="Expo",
        programs=("expo",),
        dev_server=DevServer(command_pattern=r"expo start\b"),
        env_loaders=(_DOTENV_FLOW_LOADER,),
        public_env_prefixes=("EXPO_PUBLIC_",),
    ),
    Framework(
        name="Rsbuild",
        programs=("rsbuild",),
        dev_server=DevServer(command_pattern=r"rsbuild(?: (?:dev|serve)\b| -|$)"),
        env_loaders=(VITE_ENV_LOADER,),
        public_env_prefixes=("PUBLIC_",),
    ),
    Framework(
        name="Bun",
        programs=("bun",),
        dev_server=DevServer(command_pattern=r"bun (?:.* )?--hot\b"),
        # `bun FILE` loads them, and `bun run SCRIPT` does not.
        env_loaders=(
            EnvLoader(files=DOTENV_FLOW_FILES, argument_pattern=r"^(?!.*--no-env-file).*\.(?:[cm]?[jt]sx?|html)(?!\S)"),
        ),
    ),
    Framework(
        name="other JavaScript dev servers",
        dev_server=DevServer(
            command_pattern=r"(?:remix|wrangler|vercel|netlify|vinxi|vitepress|rspack|qwik|keystone|sanity|quasar|waku"
            r"|vike|vp|mintlify) (?:vite:)?dev\b|(?:webpack-cli|rspack|ember) serve|webpack-dev-server(?!\S)"
            r"|parcel(?: (?:dev|serve)\b| -|$| \S+\.html)|(?:craco|docusaurus) start\b|(?:gatsby|strapi) develop\b"
            r"|eleventy .*--serve"
        ),
    ),
    Framework(
        name="dev servers of other languages",
        runtime="other",
        dev_server=DevServer(
            command_pattern=r"(?:jekyll|mkdocs|artisan|zola|mdbook|trunk|hugo) serve|streamlit run\b"
            r"|rails s(?:erver)?\b|mix phx\.server|php (?:.* )?-S "
        ),
    ),
    Framework(
        name="file servers",  # they hold no source in memory
        runtime="other",
        dev_server=DevServer(
            command_pattern=r"(?:live-server|browser-sync|http-server|http\.server|json-server|sirv)(?!\S)"
        ),
    ),
)
