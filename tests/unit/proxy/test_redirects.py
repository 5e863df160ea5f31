"""A redirect to the app's own port stays on the proxy. The app is on port 2001 and the proxy on 2000."""

import pytest

from devkit.proxy.redirects import RedirectRewriter


def rewrite_header(header, request_headers="Host: shop.localhost:2000"):
    rewriter = RedirectRewriter(f"GET /enter HTTP/1.1\r\n{request_headers}\r\n\r\n".encode(), ("127.0.0.1", 2001))
    head = rewriter.rewrite_head(f"HTTP/1.1 302 Found\r\n{header}\r\n\r\n".encode())
    return head.decode().removeprefix("HTTP/1.1 302 Found\r\n").removesuffix("\r\n\r\n")


@pytest.mark.parametrize("host", ["localhost", "LocalHost.", "127.0.0.1", "0.0.0.0", "[::1]", "[::]", "shop.localhost"])
def test_each_loopback_spelling_and_header_is_rewritten(host):
    for template in (
        "Location: {}/é?next=http://localhost:2001/#a",
        "location: {}",
        "Content-Location: {}?a",
        "Refresh: 0; URL='{}/a'",
        "Refresh: 1,{}/a",
        "Link: </a>; rel=preload, <{0}/b>; rel=preload, <{0}/c>; rel=next",
        "x-action-redirect: {}/a;push",
        "HX-Push-Url: {}/a",
    ):
        for scheme in ("http:", "https:", ""):
            header = template.format(f"{scheme}//{host}:2001")
            assert rewrite_header(header) == template.format("http://shop.localhost:2000")


@pytest.mark.parametrize(
    "header",
    [
        "Location: http://localhost:2002/a?b=:2001",
        "Location: http://localhost:20011/",
        "Location: http://example.test:2001/",
        "Location: http://localhost:2001@example.test/",
        "Location: https://id.example.test/?redirect_uri=http://localhost:2001/callback",
        "Refresh: 0; url=/a?url=http://localhost:2001/",
        "Set-Cookie: origin=http://localhost:2001/",
    ],
)
def test_other_urls_are_unchanged(header):
    assert rewrite_header(header) == header


@pytest.mark.parametrize(
    ("request_headers", "location", "expected"),
    [
        ("Host: localhost:2000", "http://acme.localhost:2001/a", "http://acme.localhost:2000/a"),
        ("Host: shop.test:2000", "http://eu.shop.test:2001/a", "http://eu.shop.test:2000/a"),
        ("Host: [::1]:2000\r\nX-Forwarded-Proto: https", "http://localhost:2001/a", "https://[::1]:2000/a"),
        ("Host: localhost:2000\r\nX-Forwarded-Host: a.test", "http://localhost:2001/a", "http://a.test/a"),
        ("Host: a/b", "http://localhost:2001/a", "http://localhost:2001/a"),
        # Keeping the request's host would loop.
        ("Host: 127.0.0.1:2000", "http://localhost:2001/enter", "http://localhost:2000/enter"),
        (
            "Host: 127.0.0.1:2000",
            "http://localhost:2001/enter\r\nSet-Cookie: a=1",
            "http://127.0.0.1:2000/enter\r\nSet-Cookie: a=1",
        ),
    ],
)
def test_the_new_origin_follows_the_request(request_headers, location, expected):
    assert rewrite_header(f"Location: {location}", request_headers) == f"Location: {expected}"
