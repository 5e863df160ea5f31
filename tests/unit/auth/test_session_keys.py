"""What the shipped commands read from an app's source. In-process: the app is one module here."""

import importlib.util
import time
from types import SimpleNamespace

import pytest

from devkit.auth.adapters import session_keys, session_uses
from devkit.auth.adapters.protocol import LoginError

EMAIL = "admin@example.test"
USER = {"id": 7, "email": EMAIL, "role": "owner", "password_hash": "x"}
PUBLIC_USER = {"id": 7, "email": EMAIL, "role": "owner", "sub": EMAIL, "username": EMAIL, "name": "admin"}


@pytest.fixture
def load_app(tmp_path, monkeypatch):
    def load(body):
        file = tmp_path / "views.py"
        file.write_text(
            f"import time\nKEY = 'uid'\ndef drop(): raise SystemExit\ndef login(request, form):\n    {body}"
        )
        spec = importlib.util.spec_from_file_location("views", file)
        spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
        monkeypatch.setattr(session_uses, "iterate_app_sources", lambda: [(module, file.read_text())])

    return load


@pytest.mark.parametrize(
    ("body", "session"),
    [
        ("request.session['user_id'] = user.id", {"user_id": 7}),
        ("request.session[KEY] = str(row['id'])", {"uid": "7"}),
        ("request.session['user'] = form.get('email').strip()", {"user": EMAIL}),
        ("user = form['email']; request.session['user'] = user", {"user": EMAIL}),
        ("user = USERS.get(form.email); request.session['user'] = user", {"user": PUBLIC_USER}),
        ("request.session['user'] = USERS[email]", {"user": PUBLIC_USER}),
        ("def sign_in(user: str): request.session['user'] = user", {"user": EMAIL}),
        ("request.session['user'] = dict(token['userinfo'])", {"user": PUBLIC_USER}),
        ("request.session['user'] = {'id': u.id, 'pic': u.pic}", {"user": {"id": 7, "pic": None}}),
        ("request.session.update(who=u.email, signed_in=True, csrf=drop())", {"who": EMAIL, "signed_in": True}),
        ("return USERS.get(request.session.get('user_id'))", {"user_id": 7}),
        ("return f\"Hello {request.session['user']}\"", {"user": EMAIL}),
        ("user = request.session.get('user'); return user['email']", {"user": PUBLIC_USER}),
    ],
)
def test_the_session_has_the_shape_that_the_app_gives_it(load_app, body, session):
    load_app(body)
    assert session_keys.infer_identity_values(USER) == session


@pytest.mark.parametrize("body", ["request.session['user_id'] = user.id", "request.session['user_id']", "pass"])
def test_an_id_is_never_made_up(load_app, body):
    load_app(body)
    with pytest.raises(LoginError) as raised:
        session_keys.infer_identity_values({"email": EMAIL})
    assert "login_options" in raised.value.fix


@pytest.mark.parametrize(
    ("body", "session"),
    [
        ("request.session['mfa_ok'] = True; request.session['mfa_ok'] = False", {"mfa_ok": True}),
        ("now = int(time.time()); request.session['confirmed_at'] = now", {"confirmed_at": 1000}),
        ("return request.session.get('sudo_until', 0) > time.time()", {"sudo_until": 1900}),
        ("request.session['needs_2fa'] = True; request.session['sudo'] = drop()", {}),
    ],
)
def test_sudo_leaves_what_the_apps_own_check_would(load_app, monkeypatch, body, session):
    load_app(body)
    monkeypatch.setattr(time, "time", lambda: 1000.5)
    assert session_keys.elevate_session(SimpleNamespace(options={}), written := {}, USER) == bool(session)
    assert written == session
