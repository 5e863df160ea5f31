#!/bin/sh
# `devkit ensure` for the project that holds this skill, from any folder.
set -eu
project=$(CDPATH='' cd -P "$(dirname "$0")" && pwd)
case $project in */.agents/skills/*) cd "${project%/.agents/skills/*}" ;; esac
for devkit in devkit "${XDG_DATA_HOME:-$HOME/.local/share}/devkit/venv/bin/devkit"; do
  if command -v "$devkit" >/dev/null; then exec "$devkit" ensure "$@"; fi
done
echo "error[devkit-missing]: devkit is not installed" >&2
echo "next: .agents/setup" >&2
exit 3
