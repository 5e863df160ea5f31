"""A session from an adapter, with the verifier process that the adapter leaves running."""

from devkit.auth.login import ClientInfo, CommandLogin
from devkit.auth.session_verifier import SessionQuery, SessionVerifier
from devkit.project import Project


class VerifiedSession:
    def __init__(self, app, email):
        self.verifier, client = SessionVerifier(), ClientInfo("http://localhost", user_agent="test")
        with app.acting():
            cookie = CommandLogin(Project.load()).sign_in(email, client, self.verifier).format_cookie_header()
        self.query = SessionQuery(email, cookie, client.user_agent, client.origin)

    def is_valid(self):
        identity = self.verifier.identify_session(self.query)
        assert self.verifier.initial_identity and self.verifier.is_current()
        return identity == self.verifier.initial_identity

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.verifier.close()
