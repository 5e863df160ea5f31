import json
import shutil
import subprocess

import pytest
from PIL import Image

from devkit.api.proof import prove
from tests.support.sandbox import BIN, REPO

FLOW = """\
# Notes <b>travel</b> from a command to the page
open /login
fill Email visitor@example.test
fill "Magic word" 'open sesame!'
click Enter
expect url /welcome

# The command
run echo "$SESSION_SECRET"; echo 'Roast | <script>alert(1)</script>' | tee notes.txt >&2; echo notes
expect output Roast
open /${OUTPUT}
expect text Roast
open /debug
snapshot
open /me --session other --as member@example.test --viewport mobile
shot --name phone --session other
expect no-errors
"""


@pytest.fixture(scope="module")
def shop(shared_sandbox):
    checkout = shared_sandbox.checkout(
        {"flow.proof": FLOW, ".gitignore": "notes.txt"}, copy=REPO / "tests/support/shop"
    )
    checkout.git("add", ".")
    checkout.git("commit", "-qm", "Begin")
    return checkout


@pytest.fixture(scope="module")
def proof_directory(shop):
    return shop.root / shop.json("prove", "flow.proof")["folder"]


def test_the_directory_has_all_a_reviewer_needs(shop, proof_directory):
    proof = json.loads((proof_directory / "proof.json").read_text())
    assert (proof["ok"], proof["version"], proof["dirty"]) == (True, 1, False)
    assert proof["commit"] == shop.git("rev-parse", "HEAD").strip()
    assert [step["status"] for step in proof["steps"]] == ["passed"] * 14
    widths = []
    for step in proof["steps"]:
        with Image.open(proof_directory / step["image"]) as image:
            widths.append(image.width)
    assert widths == [1280] * 11 + [390, 390, 1280]
    assert (proof_directory / "phone.png").exists()
    assert "GET /notes" in (proof_directory / "server.log").read_text()
    assert "Running on" not in (proof_directory / "server.log").read_text()
    probe = [
        "ffprobe",
        "-v",
        "error",
        "-show_entries",
        "format=duration",
        "-of",
        "csv=p=0",
        proof_directory / proof["video"],
    ]
    assert float(subprocess.check_output(probe)) == pytest.approx(15 * 1.5, abs=1)
    summary = (proof_directory / "proof.md").read_text()
    assert proof["commit"][:10] in summary and "`fill Email visitor@example.test`" in summary
    assert {row.replace("\\|", "").count("|") for row in summary.splitlines() if row.startswith("|")} == {5}


def test_secrets_and_passwords_are_in_no_file(shop, proof_directory):
    secret = (shop.root / ".env.local").read_text().partition("SESSION_SECRET=")[2].strip().strip("'\"")
    assert len(secret) >= 32 and "word=***" in shop.log() and "sesame" not in shop.log()
    for file in filter(lambda path: path.is_file(), proof_directory.rglob("*")):
        assert secret.encode() not in file.read_bytes() and b"sesame" not in file.read_bytes(), file
    with Image.open(proof_directory / "steps/010.png") as image:
        assert len(image.convert("RGB").crop((5, 10, 395, 35)).getcolors()) == 1
        assert image.convert("L").crop((30, 232, 200, 252)).getextrema()[1] < 140  # the placeholder is greyed over


def test_the_report_stands_alone_and_keeps_text_as_text(shop, proof_directory):
    shutil.copy(proof_directory / "index.html", shop.root / "report.html")
    try:
        opened = shop.json("browser", "open", "/report")
        code = "await Promise.all([...document.images].map((image) => (image.loading = 'eager', image.decode())))"
        assert len(shop.json("browser", "eval", code)["value"]) == 14
        assert opened["title"] == "Passed: Notes <b>travel</b> from a command to the page"
        assert (opened["dialogs"], opened["warnings"]) == ([], [])
    finally:
        (shop.root / "report.html").unlink()


@pytest.mark.parametrize(
    ("line", "expected_text"),
    [
        ("expect text Paid --timeout 0.2", "expected text Paid"),
        ("click Explode", "ZeroDivisionError: the till is empty"),
        ("click Exploed --timeout 0.2", 'the nearest is button "Explode"'),
        ("run echo no such order; exit 4", "exited with 4"),
        ("run --timeout 0.2 sleep 60", "stopped after 0.2 s"),
    ],
)
def test_a_failed_step_ends_the_proof_and_still_gives_a_report(shop, line, expected_text):
    steps = f"open /trouble\n{line}\nfill Coupon unreached-word\nrun touch later\n"
    with shop.acting():
        proof = prove(steps=steps, video=False)
    assert proof.exit_code() == 1 and expected_text in proof.text()
    assert [step.status for step in proof.steps] == ["passed", "failed", "skipped", "skipped"]
    assert (shop.root / proof.folder / proof.steps[1].image).exists() and not (shop.root / "later").exists()
    assert expected_text in (shop.root / proof.markdown).read_text()
    assert "unreached-word" not in (shop.root / proof.report).read_text()


def test_without_ffmpeg_it_says_so_and_each_run_has_its_own_directory(shop, tmp_path):
    for tool in ("git", "tmux", "sh", "chromium-headless-shell"):
        (tmp_path / tool).symlink_to(shutil.which(tool))
    shop.run("ensure")
    shop.write("draft.txt", "not committed")
    runs = [shop.json("prove", "-", input="open /\n", env={"PATH": f"{BIN}:{tmp_path}"}) for _ in range(2)]
    assert runs[0]["folder"] != runs[1]["folder"]
    assert runs[0]["video"] is None and "ffmpeg is not installed" in runs[0]["notes"][0]
    assert runs[0]["dirty"] and runs[0]["changed"] == ["?? draft.txt"]


def test_an_unset_variable_is_found_before_the_first_step(shop):
    stderr = shop.run("prove", "-", input="run touch ran\nopen /${SESSION_SECRTE}", status=2).stderr
    assert "line 2" in stderr and "the nearest is SESSION_SECRET" in stderr
    assert not (shop.root / "ran").exists()
