"""A client with a cookie jar, like `curl -b -c`."""

import http.client
import json
from contextlib import closing
from http.cookies import SimpleCookie
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import urlsplit

import devkit

LOGIN_APPS = Path(__file__).parent / "login_apps"
ADMIN, MEMBER = "admin@example.test", "member@example.test"


class CookieClient:
    def __init__(self, url, cookies=None):
        self.url, self.cookies = url, dict(cookies or {})

    @classmethod
    def connect(cls, app):
        """Start the checkout `app`, and return a client of its proxy."""
        with app.acting():
            return cls(devkit.ensure().url)

    def get(self, path, status=None, method="GET", **headers):
        headers = {"User-Agent": "cookie-client", "Cookie": "; ".join(map("=".join, self.cookies.items())), **headers}
        with closing(http.client.HTTPConnection(urlsplit(self.url).netloc, timeout=120)) as connection:
            connection.request(method, path, headers=headers)
            response = connection.getresponse()
            text = response.read().decode(errors="replace")
        assert status in (None, response.status), f"{path} gave {response.status}: {text[:3000]}"
        for header in response.headers.get_all("Set-Cookie", []):
            for name, morsel in SimpleCookie(header).items():
                self.cookies[name] = morsel.coded_value
                if morsel["max-age"] == "0":
                    del self.cookies[name]
        return SimpleNamespace(status=response.status, headers=response.headers, text=text)

    def get_json(self, path, status=200):
        return json.loads(self.get(path, status).text)

    def sign_in(self, email):
        return self.get(f"/__dev/log-me-in/{email}", 302)
