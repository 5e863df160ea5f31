"""Auth.js, named NextAuth.js up to version 4."""

import re
from collections.abc import Mapping

from devkit.frameworks.descriptor import Framework, LoginAdapter


def _list_secrets(dependencies: Mapping[str, str]) -> list[str]:
    return ["NEXTAUTH_SECRET" if re.match(r"\D*4\.", dependencies.get("next-auth", "")) else "AUTH_SECRET"]


AUTHJS = Framework(
    name="Auth.js",
    npm_packages=("next-auth", "@auth/core", "@auth/sveltekit"),
    list_secrets=_list_secrets,
    login=LoginAdapter(
        name="authjs",
        runtime="javascript",
        script="authjs.mjs",
        source_suffix="package.json",
        source_pattern=r'"next-auth"\s*:',
    ),
)
