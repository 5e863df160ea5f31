"""Screenshots with a verdict."""

from collections import Counter
from collections.abc import Callable, Sequence
from itertools import product
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

from msgspec.structs import replace

from devkit.auth.hosts import is_listed_host
from devkit.browser import options
from devkit.browser.operations import TAKE_SHOTS
from devkit.browser.options import ShotJob, ShotRequest, Site, Viewport
from devkit.browser.results import Shot, ShotResult
from devkit.core.context import Names, OptionalPath, flatten_names
from devkit.core.errors import UsageError
from devkit.ipc import client
from devkit.project import Project
from devkit.services.pending_operation import PendingOperation
from devkit.services.plan import EnsureOptions
from devkit.services.results import EnsureResult
from devkit.verdicts.verdict import Finding

__all__ = ["Finding", "Shot", "ShotResult", "shot"]

MAX_SHOTS = 200
Choices = Names | None


class ShotOptions(NamedTuple):
    """The arguments of `shot`, not yet validated."""

    pages: Sequence[str]
    user: Choices
    viewport: Choices | tuple[int, int]
    scheme: Choices
    full: bool
    selector: str | None
    name: str | None
    service: str | None
    strict: bool
    timeout: float


def shot(
    *pages: Names,
    user: Choices = None,
    viewport: Choices | tuple[int, int] = None,
    scheme: Choices = None,
    full: bool = False,
    selector: str | None = None,
    name: str | None = None,
    service: str | None = None,
    strict: bool = False,
    timeout: float = 10,
    cwd: OptionalPath = None,
) -> ShotResult:
    """Ensure the servers, then capture and judge each path or URL, for each user, viewport and colour scheme.

    Those three take a list, or a string with commas. A broken page is a result with `ok` false, not an error.
    """
    shot_options = ShotOptions(
        flatten_names(pages), user, viewport, scheme, full, selector, name, service, strict, timeout
    )
    return prepare_shot(shot_options, cwd).complete()


def prepare_shot(shot_options: ShotOptions, cwd: OptionalPath = None) -> PendingOperation[ShotResult]:
    """Validate `shot_options`, so that bad input fails before any service starts."""
    pages, selector = shot_options.pages, shot_options.selector
    viewports = _parse_viewports(shot_options.viewport, shot_options.scheme)
    users: Sequence[str | None] = _split_choices(shot_options.user) or [None]
    if "" in users:
        raise UsageError("bad-usage", "--as was given an empty email address", "name a user, or leave --as out")
    if selector is not None and not selector.strip():
        raise UsageError("bad-selector", "the selector is empty", "give CSS, such as '#orders'")
    name = None if shot_options.name is None else options.parse_artifact_name(shot_options.name)
    options.check_timeout(shot_options.timeout)
    for page in pages:
        options.resolve_url("http://localhost", page)
    if (count := max(len(pages), 1) * len(viewports) * len(users)) > MAX_SHOTS:
        raise UsageError("too-many-shots", f"that makes {count} shots", f"ask for up to {MAX_SHOTS} at a time")
    project = Project.load(cwd)

    def take_shots(site: Site) -> ShotResult:
        urls = list(dict.fromkeys(options.resolve_url(site.url, page) for page in pages or ["/"]))
        if shot_options.user:
            _check_sign_in_urls(project, site, urls)
        jobs = _create_jobs(project, urls, viewports, users, name)
        request = ShotRequest(site, jobs, shot_options.full, selector, name, shot_options.strict, shot_options.timeout)
        return client.call_operation(project, TAKE_SHOTS, request)

    has_only_absolute_urls = bool(pages) and all("://" in page[:8] for page in pages)
    return with_site(project, shot_options.service, take_shots, require_url=not has_only_absolute_urls)


def with_site[T](
    project: Project, service: str | None, continuation: Callable[[Site], T], *, require_url: bool = True
) -> PendingOperation[T]:
    """Return an operation that ensures, then calls `continuation` with the site of `service` or the front service.

    A server that answers 5xx counts as up, so that its page can be shown.
    """
    project.validate_service_names([] if service is None else [service])

    def continue_with_site(result: EnsureResult) -> T:
        url = (result.services[service].url if service else result.url) or ""
        if require_url and not url.startswith("http"):
            raise UsageError(
                "no-page",
                f"{service} serves no web pages" if service else "this project has no front service",
                "name a web service with --service, or give a whole URL",
            )
        return continuation(Site(url, frozenset(result.ports)))

    return PendingOperation(project, EnsureOptions(allow_5xx=True), continue_with_site)


def ensure_site(project: Project, service: str | None = None) -> Site:
    """Ensure, and return the site of `service` or the front service. A warm command uses `with_site` instead."""
    return with_site(project, service, lambda site: site).complete()


def _split_choices(choices: Sequence[object] | None) -> list[str]:
    items = [choices] if isinstance(choices, str) else choices or []
    return list(dict.fromkeys(word.strip() for item in items for word in str(item).strip(", ").split(",")))


def _parse_viewports(sizes: Choices | tuple[int, int], schemes: Choices) -> list[Viewport]:
    if isinstance(sizes, tuple | list) and [type(side) for side in sizes] == [int, int]:
        sizes = "{}x{}".format(*sizes)
    return [
        replace(viewport, scheme=scheme)
        for viewport in dict.fromkeys(map(options.parse_viewport, _split_choices(sizes))) or [Viewport()]
        for scheme in dict.fromkeys(map(options.parse_scheme, _split_choices(schemes))) or ["light"]
    ]


def _check_sign_in_urls(project: Project, site: Site, urls: list[str]) -> None:
    for url in urls:
        if not site.owns_url(url) and not is_listed_host(urlsplit(url).hostname or "", project.config.dev.hosts):
            raise UsageError(
                "bad-url",
                f"--as signs in to this checkout, and {project.mask(url)} is elsewhere",
                "give a path, or leave --as out",
            )


def _create_jobs(
    project: Project, urls: list[str], viewports: list[Viewport], users: Sequence[str | None], name: str | None
) -> list[ShotJob]:
    """Name each file for its path, and for the user, viewport and scheme where the shots differ in those."""
    jobs = []
    stem_counts: Counter[str] = Counter({f"{name}-sheet": 1})
    has_several_sizes = len({viewport.name for viewport in viewports}) > 1
    has_several_schemes = len({viewport.scheme for viewport in viewports}) > 1
    for url, user, viewport in product(urls, users, viewports):
        parts = urlsplit(project.mask(unquote(url)))
        route = parts.path + (parts.fragment if parts.fragment.startswith("/") else "")
        page = options.slugify(route) or "home"
        words = [name or page]
        if name and len(urls) > 1:
            words.append(page)
        if len(users) > 1:
            words.append(options.slugify((user or "").partition("@")[0]))
        if has_several_sizes:
            words.append(viewport.name)
        if has_several_schemes:
            words.append(viewport.scheme)
        stem = "-".join(filter(None, words)).encode()[:220].decode(errors="ignore")
        if name:
            stem = _reserve_stem(stem, stem_counts)
        label = [f"{route}?{parts.query}" if parts.query else route, user, viewport.name, viewport.scheme]
        jobs.append(ShotJob(url, viewport, user, stem, " · ".join(filter(None, label))))
    return jobs


def _reserve_stem(stem: str, stem_counts: Counter[str]) -> str:
    """Return `stem`, with a number appended if it is in `stem_counts`, and record the result there."""
    unique_stem = stem
    while stem_counts[unique_stem]:
        stem_counts[stem] += 1
        unique_stem = f"{stem}-{stem_counts[stem]}"
    stem_counts[unique_stem] = 1
    return unique_stem
