"""SvelteKit. Its dev command is Vite's."""

from devkit.frameworks.descriptor import AppRole, Framework

SVELTEKIT = Framework(
    name="SvelteKit", role=AppRole.FRONTEND, npm_packages=("@sveltejs/kit",), public_env_prefixes=("PUBLIC_",)
)
