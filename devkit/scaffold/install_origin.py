"""Finds the source that this devkit was installed from. No package index has it, so setup installs from there."""

import json
import re
from importlib import metadata
from pathlib import Path
from urllib.parse import unquote, urlsplit

from devkit.project.git import run_git


def find_install_sources(root: Path) -> tuple[str, str]:
    """Return a path on this machine and a URL for others, as pip takes them. Either may be empty."""
    try:
        recorded = metadata.distribution("agent-devkit").read_text("direct_url.json")
    except metadata.PackageNotFoundError:
        recorded = None
    return parse_direct_url(recorded or "{}", root)


def parse_direct_url(record: str, root: Path) -> tuple[str, str]:
    direct_url = json.loads(record)
    url = _strip_credentials(direct_url.get("url", ""))
    subdirectory = f"#subdirectory={direct_url['subdirectory']}" if "subdirectory" in direct_url else ""
    if vcs := direct_url.get("vcs_info"):
        return "", f"{vcs['vcs']}+{url}@{vcs['commit_id']}{subdirectory}"
    if not url.startswith("file:"):
        return "", url and url + subdirectory
    path = Path(unquote(urlsplit(url).path))
    if path.is_relative_to(root):
        return f"./{path.relative_to(root)}", ""
    return str(path), _get_remote_url(path)


def _get_remote_url(clone: Path) -> str:
    if not (clone / ".git").exists():
        return ""
    url = (run_git(clone, "remote", "get-url", "origin") or "").strip()
    url = re.sub(r"^([\w.-]+@[\w.-]+):(?!//)/?", r"ssh://\1/", url)
    if not url.startswith(("https://", "http://", "ssh://", "git://")):
        return ""
    # Only a commit that the remote has can be fetched from it.
    commit = (run_git(clone, "merge-base", "HEAD", "@{upstream}") or "").strip()
    return f"git+{_strip_credentials(url)}" + (commit and f"@{commit}")


def _strip_credentials(url: str) -> str:
    """The script is committed. Only SSH keeps its user name, which is no secret."""
    parts = urlsplit(url)
    user = f"{parts.username}@" if parts.scheme == "ssh" and parts.username else ""
    return parts._replace(netloc=user + parts.netloc.rpartition("@")[2], query="").geturl()
