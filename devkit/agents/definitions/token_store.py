"""MCP sign-ins on disk: one 0600 file for each value, in a 0700 directory under the per-user config.

It replaces the MCP SDK's file store, because masking reads every token on each turn and must not import the SDK.
"""

import asyncio
import hashlib
import json
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager
from pathlib import Path

import msgspec
lazy from mcp.client.oauth import StoreKey

from devkit.core import paths, storage
from devkit.project import Checkout

_SECRET_FIELDS = ("access_token", "refresh_token", "id_token", "client_secret", "registration_access_token")
_MAX_SECRETS_PER_FILE = 20  # a replaced token may still be valid, so it stays masked


class ClientRegistration(storage.VersionedStruct):
    """The OAuth client that the user registered, if any, and the extra scopes that the server has requested."""

    client_id: str = ""
    client_secret: str = ""
    issuer: str = ""
    port: int = 0
    requested_scopes: list[str] = msgspec.field(default_factory=list, name="wanted_scopes")


class _StoredValue(storage.VersionedStruct):
    value: str = ""
    expires: float | None = None
    secrets: list[str] = []


class TokenStore:
    """The SDK's `OAuthStore`. Tokens are keyed by URL, so another server cannot get them by reusing an id."""

    def __init__(self, checkout: Checkout) -> None:
        self.directory = Path(paths.get_config_directory(checkout.context.env), "mcp-tokens")

    async def get(self, key: StoreKey, /) -> str | None:
        return _read_value(self._get_key_path(key)).value or None

    async def compare_and_set(self, key: StoreKey, expected: str | None, value: str | None, ttl: int | None, /) -> bool:
        def swap_under_lock() -> bool:
            with self._acquire_lock():
                if matches := _read_value(path := self._get_key_path(key)).value == (expected or ""):
                    _write_value(path, value, ttl)
                return matches

        return await asyncio.to_thread(swap_under_lock)

    def has_tokens(self, url: str) -> bool:
        return bool(_read_value(self._get_path("tokens", url)).value)

    def load_registration(self, url: str) -> ClientRegistration:
        return storage.load_struct(self._get_path("client", url), ClientRegistration) or ClientRegistration()

    def save_registration(self, url: str, registration: ClientRegistration) -> None:
        with self._acquire_lock():
            if registration == ClientRegistration():
                self._get_path("client", url).unlink(missing_ok=True)
            else:
                storage.save_struct(self._get_path("client", url), registration)

    def list_secrets(self) -> list[str]:
        registrations = [storage.load_struct(path, ClientRegistration) for path in self.directory.glob("client-*.json")]
        issued = [secret for path in self.directory.glob("tokens-*.json") for secret in _read_value(path).secrets]
        return issued + [client.client_secret for client in registrations if client and client.client_secret]

    def _acquire_lock(self) -> AbstractContextManager[None]:
        return storage.lock_file(storage.make_private_directory(self.directory).with_suffix(".lock"), 8)

    def _get_key_path(self, key: StoreKey) -> Path:
        if key.kind == "tokens" and key.context:
            return self._get_path("tokens", key.context.server_url)
        return self._get_path("flow", str(key))

    def _get_path(self, kind: str, name: str) -> Path:
        return self.directory / f"{kind}-{hashlib.sha256(name.encode(errors='replace')).hexdigest()[:32]}.json"


def _read_value(path: Path) -> _StoredValue:
    stored = storage.load_struct(path, _StoredValue)
    return stored if stored and not (stored.expires and stored.expires < time.time()) else _StoredValue()


def _write_value(path: Path, value: str | None, ttl: int | None) -> None:
    for flow in path.parent.glob("flow-*.json"):
        if not _read_value(flow).value:
            flow.unlink()
    if value is None:
        return path.unlink(missing_ok=True)
    secrets = list(dict.fromkeys([*_find_secrets(json.loads(value)), *_read_value(path).secrets]))[
        :_MAX_SECRETS_PER_FILE
    ]
    stored = _StoredValue(value, time.time() + ttl if ttl else None, secrets)
    # Durable, because a refresh token may be single-use: losing its replacement signs the user out.
    return storage.write_atomically(path, msgspec.json.encode(stored), durable=True)


def _find_secrets(value: object) -> Iterator[str]:
    for name, item in value.items() if isinstance(value, dict) else ():
        if name in _SECRET_FIELDS and isinstance(item, str):
            yield item
        yield from _find_secrets(item)
