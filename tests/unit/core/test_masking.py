"""Every token here is made up, and assembled at run time so that no scanner takes this file for a leak."""

import base64
import json
import random
import re
import string
from itertools import pairwise
from urllib.parse import quote, quote_plus

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from devkit.core.masking import detection, typed_secrets
from devkit.core.masking.masker import Masker, collect_secret_values
from devkit.core.masking.stream import StreamMasker
from devkit.project import Project
from tests.support.service_projects import create_project


def generate_token(length, alphabet=string.ascii_letters + string.digits, seed=0):
    return "".join(random.Random(f"{length} {seed}").choices(alphabet, k=length))


def encode_json(value):
    return base64.urlsafe_b64encode(json.dumps(value).encode()).decode().rstrip("=")


HEX = generate_token(32, "0123456789abcdef")
COMMIT = generate_token(40, "0123456789abcdef")
UUID = "3f2b8c1e-9d4a-4e7b-8a6c-5d1f0e2a7b93"
GITHUB_TOKEN = "gh" + "p_" + generate_token(36)
JWT = f"{encode_json({'alg': 'HS256'})}.{encode_json({'sub': 'someone'})}.{generate_token(43)}"
KEY_LINES = [generate_token(64), generate_token(64, seed=1), generate_token(22) + "=="]
PRIVATE_KEY = "\n".join(["-----BEGIN " + "PRIVATE KEY-----", *KEY_LINES, "-----END " + "PRIVATE KEY-----"])
# Each is a template and the secret in it.
SELF_EVIDENT_SECRETS = [
    ("{}", GITHUB_TOKEN),
    ("{}", "sk_" + "live_" + generate_token(24)),
    ("{}", "sk-" + "proj-" + generate_token(48)),
    ("{}", "AK" + "IA" + generate_token(16, string.ascii_uppercase)),
    ("{}", JWT),
    ("https://{}@o1.ingest.sentry.io/42", HEX),
    ("https://hooks.slack.com/" + "services/T0123ABCD/B0123ABCD/{}", generate_token(24)),
    ("Server=db;User Id=sa;Password={};Encrypt=true", "Tr0ub4dor!x"),
    ("https://api.example.test/v1?api_key={}&page=2", "k3y-of-mine"),
    ("https://{}@git.example.test/repo.git", generate_token(30)),
    ("https://{}:x-oauth-basic@git.example.test/repo.git", generate_token(30)),
    ("Bearer {}", "7" + generate_token(30)),
]
VARIABLE_SECRETS = [
    ("{}", HEX),
    ("{}", generate_token(32)),
    ("{}", "/" + generate_token(42, string.ascii_letters + string.digits + "+/") + "="),
    ("https://rpc.example.test/v2/{}", generate_token(32)),
    ("https://blob.example.test/c?sv=2024&sig={}", "c2ln-bmF0dXJl"),
    ("host=db user=app password={} dbname=app", "s3cret-pw"),
    ('{{"client_secret": "{}"}}', "open sesame 1"),
    ("x-team={},x-dataset=web", generate_token(32)),
    ("https://{}@host.example.test", "deploy-7731"),
    ("app:{}@tcp(db:3306)/app", "Tr0ub4dor"),
    ("jdbc:oracle:thin:scott/{}@db:1521/app", "Tr0ub4dor"),
]


@pytest.mark.parametrize(("template", "secret"), SELF_EVIDENT_SECRETS + VARIABLE_SECRETS)
def test_a_secret_is_recognised_by_shape_under_any_variable_name(template, secret):
    masker = Masker(collect_secret_values({"SETTING": template.format(secret)}))
    assert secret not in masker(template.format(secret))
    assert masker(f"got {secret} here") == "got *** here"


@pytest.mark.parametrize(("template", "secret"), SELF_EVIDENT_SECRETS)
def test_a_self_evident_secret_is_masked_without_a_variable(template, secret):
    masked = Masker()(f"é İ \x1b[32m{template.format(secret)} end")
    assert secret not in masked and masked.endswith(" end") and Masker()(masked) == masked


@pytest.mark.parametrize("encode", [str, json.dumps, lambda key: key.replace("\n", "\n  12\t")])
def test_a_private_key_is_masked_line_by_line(encode):
    expected = PRIVATE_KEY
    for line in KEY_LINES:
        expected = expected.replace(line, "***")
    assert Masker()(encode(PRIVATE_KEY)) == encode(expected)
    assert Masker(collect_secret_values({"SETTING": encode(PRIVATE_KEY)}))(" ".join(KEY_LINES)) == "*** *** ***"


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("DEPLOYED", COMMIT),
        ("CALLBACK", f"https://app.example.test/orders/{UUID}/commit/{COMMIT}?page=2"),
        ("TENANT", UUID),
        ("STRIPE_PUBLISHABLE_KEY", "pk_" + "test_" + generate_token(24)),
        ("VAPID_PUBLIC_KEY", generate_token(87)),
        ("GITHUB_CLIENT_ID", generate_token(20)),
        ("PRO_PLAN", "price_" + generate_token(24)),
        ("HOST_IDENTITY", "ssh-ed25519 " + generate_token(68)),
        ("TMPDIR", f"/var/folders/zz/{generate_token(30)}/T/"),
        ("PATH", f"/nix/store/{HEX}-node/bin:/usr/bin"),
        ("DJANGO_SETTINGS_MODULE", "shop.settings.development_local"),
        ("MODEL", "meta-llama/Llama-3.1-70B-Instruct-Turbo"),
        ("AGENT", "MyCompanyInternalDashboardApplication"),
        ("API", "https://abcdxkqzvwjhgfpqrstu.supabase.co/rest/v1"),
        ("REMOTE", "ssh://git@example.test/team/task-management-dashboard-frontend.git"),
        ("NODE_OPTIONS", "--max-old-space-size=4096 --enable-source-maps"),
        ("CACHE_KEY_PREFIX", "shop-cache"),
        ("TOKEN_ISSUER", "shop.example.test"),
        ("ACCESS_TOKEN_EXPIRY", "86400000"),
        ("PASSWORD_HASHER", "argon2id"),
        ("SECRET_MANAGER_REGION", "us-east-1"),
        ("RESET_LINK", "http://localhost:2000/reset?step=confirmation"),
    ],
)
def test_public_values_stay_readable(name, value):
    assert Masker(collect_secret_values({name: value}))(f"{name}={value}") == f"{name}={value}"


def test_generated_values_are_recognised_whatever_the_seed():
    alphabets = [string.ascii_letters + string.digits + extra for extra in ("", "-_", "+/")]
    alphabets += [string.ascii_lowercase + string.digits, "0123456789abcdef"]
    tokens = [generate_token(size, alphabet, seed) for alphabet in alphabets for size in (32, 64) for seed in range(50)]
    assert [token for token in tokens if token not in collect_secret_values({"SETTING": token})] == []


@pytest.mark.parametrize("word", ["postgres", "password", "development", "wagtail", "admin"])
def test_a_weak_password_is_masked_only_as_a_credential(word):
    masker = Masker(collect_secret_values({"DB_PASSWORD": word}))
    for template in (
        "django.db.backends.{}ql", "Forgot your {}?", "{}://localhost/app", "USER={}", "image: {}:18", "/{}/reset",
        '<input type="{0}" name="{0}">', "login({0}={0})", "{}_hash",
    ):  # fmt: skip
        assert masker(template.format(word)) == template.format(word)
    for template in ("db://user:{}@host", "PASSWORD={}", "'PASSWORD': '{}',", "--password {}", "a=1&password={}&b"):
        assert masker(template.format(word)) == template.format("***")


@pytest.mark.parametrize(
    "template",
    [
        "Password for admin: {}", "Password (admin): {}", "the password for user admin is {}.", "password set to {}",
        "Log in with admin@example.test / {}", "Login: admin / {}", "auth=('admin', '{}')", "password -> {}",
        "| DB_PASSWORD | {} |", "│ DB_PASSWORD │ {} │", "DB_PASSWORD.......... {}", "<td>DB_PASSWORD</td><td>{}</td>",
        "\tDB_PASSWORD\t\n" + " " * 24 + "\t{}\t", 'cell "DB_PASSWORD"\n  cell "{}"', "password=b'{}'",
        "('DB_PASSWORD', '{}')", '{{"name":"DB_PASSWORD","value":"{}"}}', "**Password:** `{}`",
        "curl -u admin:{} localhost", "mysql -uroot -p{}", "redis-cli -a {} ping", "IDENTIFIED BY '{}'",
    ],
)  # fmt: skip
@pytest.mark.parametrize("word", ["sunshine", "postgres"])
def test_a_weak_password_is_masked_in_a_table_a_sentence_and_a_command(template, word):
    assert Masker([word])(template.format(word)) == template.format("***")


@pytest.mark.parametrize(
    "text",
    [
        "Password for user postgres:", 'password authentication failed for user "postgres"', "Change password, admin",
        'fields = ["secret", "password"]', "return password\n\npostgres = connect()", "docker run -p 5432 postgres",
        "Reset password\nOpen the admin site", "GET /login/admin", "Signed in as admin",
    ],
)  # fmt: skip
def test_a_word_near_a_label_stays_readable(text):
    assert Masker(["postgres", "admin", "password"])(text) == text


def test_a_short_password_that_is_no_word_needs_no_context():
    masker = Masker(collect_secret_values({"SMTP_PASS": "abc123", "PIN_SECRET": "482100", "BASIC_AUTH": "bob:pa$$w0!"}))
    assert masker("got abc123 and pa$$w0! for order 482100 at abc123f") == "got *** and *** for order 482100 at abc123f"


def test_a_typed_common_password_leaves_the_login_page_readable():
    masker = Masker([], ["password"])
    assert masker('Forgot your password? textbox "password"') == 'Forgot your password? textbox "password"'
    assert masker("pw=password p%3Dpassword password_hash") == "pw=*** p%3D*** password_hash"
    assert masker("{'password': 'password'}") == "{'password': '***'}"


@given(st.lists(st.integers(0, 250), max_size=12))
def test_a_stream_is_masked_wherever_it_is_split(indexes):
    masker = Masker([HEX, "postgres"], ["open sesame!"])
    text = (
        f"a {HEX} b {GITHUB_TOKEN} PASSWORD=postgres postgresql\nq={quote_plus('open sesame!')} x://u:pw@h\nPassword: "
    )
    stream, bounds = StreamMasker(masker), [0, *sorted(indexes), len(text)]
    shown = "".join(stream.feed(text[start:end]) for start, end in pairwise(bounds))
    shown = re.sub(r" b g(hp?)?", " b ", shown)  # a part of the public prefix is not withheld
    assert shown == "a *** b *** PASSWORD=*** postgresql\nq=*** x://u:***@h\nPassword: "


@pytest.mark.parametrize(
    "unit",
    ["eyJ", "1meyJ", " sk-", "://a:", "://", "?password=", "; pwd=", "bearer ", "password", "\\", "a", "key=", 'key":"',
     "-----BEGIN " + "PRIVATE KEY-----", "hooks.slack.com/"],
)  # fmt: skip
def test_repetitive_input_is_scanned_to_its_end(unit):
    """A quadratic pattern would run into the test's timeout."""
    text = unit * (100_000 // len(unit)) + f" @ {GITHUB_TOKEN}"
    assert Masker(["password", "\\" * 40 + "x"])(text).endswith(" ***")
    assert GITHUB_TOKEN in collect_secret_values({"SETTING": text})


def test_a_registered_password_reaches_a_masker_that_already_exists(tmp_path):
    masker = typed_secrets.ReloadingMasker([], tmp_path)
    assert masker("got hunter-22") == "got hunter-22"
    typed_secrets.register_values(tmp_path, ["hunter-22"])
    assert masker("got hunter-22") == "got ***"
    assert (tmp_path / "runs/devkit/typed-secrets.v1.jsonl").stat().st_mode & 0o777 == 0o600


def test_secrets_are_read_from_every_env_file_of_the_checkout(sandbox):
    names = [".env.production", "apps/api/.env", "docker/db.env", ".envrc", ".dev.vars", ".envs/.local/.django"]
    tokens = {name: generate_token(32, seed=name) for name in names}
    files = {name: f"export SETTING={token}\n" for name, token in tokens.items()}
    files |= {".env.example": "API_KEY=your-key-here\n", ".env": "DB_PASSWORD=${OTHER_NAME}\n"}
    with create_project(sandbox, files=files).acting():
        masker = Project.load().mask
    assert {name: masker(token) for name, token in tokens.items()} == dict.fromkeys(names, "***")
    assert masker("your-key-here ${OTHER_NAME}") == "your-key-here ${OTHER_NAME}"


def test_which_values_are_secrets():
    secret = [
        "API_KEY",
        "GH_TOKEN",
        "DB_PASSWORD",
        "PGPASSWORD",
        "SECRET_KEY_BASE",
        "MYSQL_PWD",
        "secretKey",
        "API_KEYS",
        "PASSWORD2",
        "DECLARED",
    ]
    plain = ["PWD", "OLDPWD", "SSH_AUTH_SOCK", "TOKENIZERS_PARALLELISM", "TOKEN_FILE", "KEYBOARD"]
    env = {key: f"of{key}".replace("_", "") for key in secret + plain} | {"U": "mysql://me:inAUrl@host/db"}
    assert collect_secret_values(env, ["DECLARED"]) == {f"of{key}".replace("_", "") for key in secret} | {"inAUrl"}
    assert Masker(["short"])("short http://localhost:5173/@vite/client") == "short http://localhost:5173/@vite/client"


@pytest.mark.parametrize("encode", [json.dumps, repr, quote, quote_plus, str])
def test_a_secret_is_masked_however_a_program_escapes_it(encode):
    value = 'Zq8\\k+L/m"päss 9x'
    mask = Masker(collect_secret_values({"TOKEN": value, "DB": "postgres://bob:S3cr%40tPass@host/app"}))
    assert mask(encode(value)).strip("'\"") == "***"
    assert mask("S3cr@tPass in mysql://bob:Xy7/abCD@host/app") == "*** in mysql://bob:***@host/app"


@pytest.mark.parametrize("prefix", detection._TOKEN_PATTERNS)
@settings(max_examples=10)
@given(st.data())
def test_the_prefilter_passes_every_token_pattern(prefix, data):
    pattern = detection._TOKEN_PATTERNS[prefix].replace("}+", "}")  # Hypothesis has no possessive repeats
    pattern = re.sub(r"^\(\?=.*?\)", "[A-Za-z0-9]{16}", pattern)
    token = prefix + data.draw(st.from_regex(re.compile(pattern, re.ASCII), fullmatch=True))
    assert Masker()(f"got {token} here") == "got *** here"


@pytest.mark.parametrize(
    "name", ["Password", "pwd", "API_KEY", "apikey", "api-key", "client_secret", "access_token", "AccountKey"]
)
def test_the_prefilter_passes_every_credential_parameter(name):
    assert Masker()(f"/path?{name}=x1&page=2") == f"/path?{name}=***&page=2"
