"""A running project for the dashboard's tests."""

from tests.support.cookie_client import ADMIN, MEMBER

LOGIN = """
import json, os, sys
action, email = os.environ["DEVKIT_ACTION"], os.environ["DEVKIT_EMAIL"]
if email.startswith("nobody"):
    sys.exit(f"no user {email}")
if action == "login":
    print(json.dumps({"cookies": {"sid": "1"}, "local_storage": {"who": email}}))
"""
CONFIG = f"""
[services.web]
command = "python -m http.server --bind 127.0.0.1 $PORT"
[dev]
login = {{ command = "python login.py" }}
users = ["{ADMIN}", "{MEMBER}"]
[dev.checks.credits]
command = "test -e paid"
fix = "touch paid"
"""


def start_dashboard_app(sandbox):
    checkout = sandbox.checkout({"devkit.toml": CONFIG, "login.py": LOGIN, "index.html": "<h1>Home</h1>"})
    checkout.url = checkout.json("ensure")["url"]
    return checkout
