"""Evidence for a session that no adapter can verify: the page is identical to its last load with a new session."""

from collections import OrderedDict
from typing import NamedTuple

_MAX_URLS = 200


class PageDigest(NamedTuple):
    view: str  # the viewport and colour scheme, each of which may have its own content
    content_hash: int


class PageHistory:
    """The pages that one user was shown with a new session, by URL and view.

    Only the latest counts: an earlier version of a page may look as the current one does when signed out.
    """

    def __init__(self) -> None:
        self._hashes: OrderedDict[str, dict[str, int]] = OrderedDict()
        self._changing_urls: set[str] = set()

    def record_digest(self, url: str, digest: PageDigest) -> None:
        hashes = self._hashes.setdefault(url, {})
        self._hashes.move_to_end(url)
        if hashes.get(digest.view, digest.content_hash) == digest.content_hash:
            self._changing_urls.discard(url)
        else:
            self._changing_urls.add(url)
        hashes[digest.view] = digest.content_hash
        if len(self._hashes) > _MAX_URLS:
            self._changing_urls.discard(self._hashes.popitem(last=False)[0])

    def has_digest(self, url: str, digest: PageDigest) -> bool:
        return self._hashes.get(url, {}).get(digest.view) == digest.content_hash

    def is_stable(self, url: str) -> bool:
        """Whether `url` is likely to match its history. If not, signing in before the load saves a second load."""
        return url in self._hashes and url not in self._changing_urls
