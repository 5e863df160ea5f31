"""What the skills and the example proof show works on the Django example."""

import re
import subprocess

import pytest

from tests.support.sandbox import BIN, REPO


@pytest.fixture(scope="module")
def django(shared_sandbox):
    checkout = shared_sandbox.checkout(copy=REPO / "examples/django")
    (checkout.root / "db.sqlite3").unlink(missing_ok=True)
    return checkout


@pytest.mark.parametrize(
    ("name", "expected_output"), [("browser", 'ok: text "Your orders"'), ("proof", "PASSED: 8 of 8")]
)
def test_a_skill_is_valid_short_and_its_commands_work(django, name, expected_output):
    skill = REPO / "skills" / name
    subprocess.run([BIN / "agentskills", "validate", skill], check=True, capture_output=True)
    text = (skill / "SKILL.md").read_text()
    assert len(text.splitlines()) < 60
    script = "\n".join(re.findall(r"```sh\n(.*?)```", text, re.S))
    process = subprocess.run(
        ["sh", "-ec", script], cwd=django.root, env=django.environment(), capture_output=True, text=True, timeout=200
    )
    assert process.returncode == 0 and expected_output in process.stdout, process.stdout + process.stderr


def test_the_example_proof_passes(django):
    assert django.json("prove", REPO / "templates/proofs/orders.proof", "--no-video")["ok"]
