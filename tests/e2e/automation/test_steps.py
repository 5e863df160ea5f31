"""The commands, on real pages."""

import json
import re
import signal
import stat
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest
from PIL import Image

from devkit.api.automation import BrowserSession
from devkit.automation import session_records
from devkit.core.processes import send_signal
from devkit.project import Project
from tests.support.sandbox import is_alive, wait_until

SHORT_TIMEOUT = "--timeout 0.2"


def find_ref(run_step, text):
    return re.search(r"@e\d+", run_step(f"snapshot --find '{text}'").output)[0]


def list_browsers(shop):
    return [
        process
        for process in shop.sandbox.processes()
        if "--remote-debugging-pipe" in " ".join(read_command_line(process))
    ]


def read_command_line(process):
    try:
        return process.cmdline()
    except psutil.Error:
        return []


def test_the_snapshot_reads_like_the_page(run_step):
    run_step("open /text")
    assert re.sub(r"@e\d+", "@", run_step("snapshot").output).splitlines() == [
        "navigation:",
        ' link "Home" [current] @',
        'heading "Invoice no. 7"',
        "Status: Unpaid, with 13 orders.",
        'Due link "today" @ .',
        "Final notice",
        "(transparent) Faded out",
        'button "Folded up" @',
        'button "Details" [collapsed] @',
        "- Beans",
        '- Filters button "Remove filters" @',
        "table:",
        " Item | Note | Price",
        " Kettle | | $64",
        "Total: $64",
        "one",
        "two",
        'img "Logo"',
        'textbox "PIN" [password] = *** @',
    ]
    assert "-> /form" in run_step("snapshot --urls --find today").output
    assert run_step("text table").output == "Item\tNote\tPrice\nKettle\t$64"
    assert run_step("text PIN").output == "***"


def test_only_what_a_person_sees_meets_an_expectation(run_step, get_error):
    run_step("open /text")
    for line in ("text 'Unpaid, with 13 orders'", "text 'FINAL NOTICE'", "count li 2", "title Invoice", "url /text"):
        assert run_step(f"expect {line}").ok
    for text in ("Hidden away", "Out of sight", "Faded out", "Folded up", "Tucked in"):
        assert run_step(f"expect no-text '{text}'").ok
    assert run_step("expect hidden 'Folded up'").ok
    for line, expected_text in {
        "text 'Faded out'": "hidden element",
        "text Kettel": "the nearest is: Kettle",
        "no-text Beans": "the page shows: Beans",
        "no-text Beans --in dialog": "nothing matches dialog",
        "count li 3": "there are 2",
        "visible link Hoem": 'the nearest is link "Home"',
        "url /tex": "the URL is http",
    }.items():
        error = get_error(f"expect {line} {SHORT_TIMEOUT}")
        assert (error.code, error.exit_code) == ("expectation-failed", 1)
        assert expected_text in error.message


def test_a_form_is_filled_in_and_each_step_reports_its_changes(run_step, shop):
    run_step("open /form")
    assert re.fullmatch(r'\+ textbox "Name \*" \[required\] = "Corner" @e\d+', run_step("fill Name Corner").changes[-1])
    run_step("type Name ' café'")
    run_step("fill 'How many' 2")
    run_step("select Country fr")
    run_step("select Extras milk Ice")
    run_step("select Size Large")
    run_step("fill Message Thanks")
    assert run_step("check 'Gift wrap'").action == 'checked checkbox "Gift wrap"'
    assert "already" in run_step("check 'Gift wrap'").action
    run_step(f"upload Receipt {shop.write('receipt.txt', 'paid')}")
    page = run_step("snapshot").output
    for value in ("Corner café", "2", "France", "Milk, Ice", "Large", "Thanks", "receipt.txt"):
        assert f'= "{value}"' in page
    assert run_step("expect checked 'Gift wrap'").ok and run_step("expect value Country France").ok
    assert "+ Saved for Corner café" in run_step("press Name enter").changes  # after a timer
    assert "+ app.py,login.py" in run_step("upload 'Add photos' app.py login.py").changes
    assert "+ Help Ships in two days" in run_step("hover '#help'").changes
    assert "+ Card opened" in run_step("click 'Open card'").changes
    assert "+ Loaded" in run_step("drag Parcel Van").changes


def test_a_field_is_found_by_the_caption_beside_it(run_step, get_error):
    run_step("open /loose")
    for line in ("fill City Oslo", "select Size L", "check Tea"):
        assert run_step(line).ok
    assert run_step("fill textbox Zip 12345").notes == ["textbox now holds '123'"]
    filled = run_step("eval [city.value, zip.value, size.value, milk.checked, tea.checked]").value
    assert filled == ["Oslo", "123", "L", False, True]
    assert get_error(f"fill Owner x {SHORT_TIMEOUT}").code == "wrong-target"


def test_a_date_of_another_form_is_refused_and_the_old_one_kept(run_step, get_error):
    run_step("open /loose")
    assert get_error("fill Born 03/02/2021").code == "bad-value"
    assert run_step("expect value Born 2020-02-03").ok


def test_the_names_of_two_controls_do_not_add_up_to_a_target(run_step, get_error):
    run_step("open /loose")
    assert get_error(f"click Keep Drop {SHORT_TIMEOUT}").code == "no-target"
    assert run_step("click the Drop button").action.startswith('clicked button "Drop"')
    assert get_error(f"click 'div[' {SHORT_TIMEOUT}").code == "bad-selector"


def test_cards_drawers_autocompletes_and_the_clipboard(run_step, get_error):
    run_step("open /loose")
    assert "+ Shared" in run_step("click Share").changes
    assert "+ Bought Pro" in run_step("click Buy --in Pro").changes
    assert get_error(f"click Buy --in Gone {SHORT_TIMEOUT}").code == "no-target"
    assert "+ To Bergen" in run_step("select Town Bergen").changes
    assert run_step("expect no-text 'Your cart'").ok
    assert run_step("click Cart").changes == ["- (off screen)"]
    assert run_step("expect text 'Your cart'").ok


def test_a_password_in_the_address_is_not_kept_on_disk(run_step, shop):
    for line in ("open /login", "fill 'Magic word' sesame-7", "click Enter"):
        run_step(f"{line} --session typed")
    with shop.acting():
        stored_url = session_records.load_record(Project.load(), "typed").url
    run_step("close --session typed")
    assert "=***" in stored_url and "sesame" not in stored_url


def test_transient_content_is_reported(run_step, get_error):
    run_step("open /loose")
    clicked = run_step("click Copy")
    assert (clicked.action, clicked.notes) == ('clicked button "Copy"', ['shown for a moment: button "Copied"'])
    assert "expect saw Copied" in get_error(f"expect text Copied {SHORT_TIMEOUT}").message
    assert run_step("expect saw Copied").ok
    run_step("click Keep")
    assert get_error(f"expect saw Copied {SHORT_TIMEOUT}").code == "expectation-failed"


def test_every_form_of_target_finds_the_same_element(run_step):
    run_step("open /form")
    ref = find_ref(run_step, '"Save"')
    forms = (
        ref,
        ref[1:],
        "button Save",
        "save",
        "'#save'",
        "testid=save-order",
        "//button[@id]",
        """'button:text("Save")'""",
    )
    assert {run_step(f"hover {form}").action.partition(";")[0] for form in forms} == {'hovered over button "Save"'}


@pytest.mark.parametrize(
    ("line", "code", "expected_text"),
    [
        ("click button Svae", "no-target", 'nothing matches button "Svae"; the nearest is button "Save"'),
        ("click '#sve'", "no-target", "the nearest is #save"),
        ("click '#save['", "bad-selector", "the nearest is #save"),
        ("click e999999", "no-target", "no element has the ref @e999999; the nearest is"),
        ("click 'form button'", "ambiguous-target", 'button "Archive" @e'),
        ("click Archive", "target-disabled", 'button "Archive" is disabled'),
        ("click option Small", "target-hidden", "hidden"),
        ("fill button Save x", "wrong-target", "not a field for text"),
        ("fill 'How many' two", "bad-value", "does not take"),
        ("select Country Frnace", "bad-value", "the nearest is 'France'"),
        ("select Country Atlantis", "target-disabled", "Atlantis"),
        ("check Stubborn", "no-effect", "still not checked"),
        ("upload Receipt ap.py", "no-file", "the nearest is app.py"),
        ("upload Receipt app.py login.py", "bad-value", "takes one file"),
        ("eval missing.thing", "eval-failed", "missing is not defined"),
        ("tabs 5", "no-tab", "the nearest is 1"),
        ("shot --name ../out", "bad-name", "../out"),
        ("open / --viewport moblie", "bad-viewport", "the nearest is mobile"),
        ("snapshot --session nobody", "no-page", "open sessions: default"),
        ("snapshot --as admin@example.test", "other-user", "not signed in"),
    ],
)
def test_a_step_that_cannot_run_reports_the_cause(run_step, get_error, line, code, expected_text):
    run_step("open /form")
    error = get_error(f"{line} {SHORT_TIMEOUT if code != 'eval-failed' else ''}")
    assert error.code == code
    assert expected_text in error.message


def test_an_old_ref_never_hits_a_new_element(run_step, get_error):
    run_step("open /form")
    old = find_ref(run_step, '"Save"')
    run_step("reload")
    new = find_ref(run_step, '"Save"')
    error = get_error(f"click {old}")
    assert (error.code, error.message) == (
        "stale-ref",
        f'{old} was button "Save", and is no longer on the page; the nearest is button "Save" {new}\n'
        f"page: {error.details['url']}",
    )


def test_targets_are_found_across_frames_and_shadow_roots(run_step):
    run_step("open /nested")
    for target, label in {"'open-card button'": "open", "button 'In closed'": "closed", "Go": "Same"}.items():
        assert f'+ button "{label} done"' in run_step(f"click {target}").changes[-1]
    run_step("fill Name framed")
    assert "+ Saved for framed" in run_step(f"click {find_ref(run_step, 'Save')}").changes
    assert run_step("expect text 'Saved for' --in iframe Other").ok
    assert run_step("expect no-text 'Saved for' --in iframe Same").ok


def test_a_page_may_shadow_what_the_page_scripts_use(run_step):
    run_step("open /quirks")
    assert run_step("fill firstChild Ada").changes[-1].startswith('+ textbox = "Ada"')
    assert run_step("eval [document.forms.length]").value == [1]


def test_a_long_page_is_bounded_and_its_last_row_can_be_used(run_step, get_error):
    assert run_step("open /rows/1500").changes[-1].startswith("… 1,477 more lines")
    assert len(run_step("snapshot").output) < 31_000
    assert len(run_step("snapshot --all").output.splitlines()) == 1502
    assert 'in "Order 1 Paid Refund"' in get_error("click Refund").message
    changes = run_step("click Refund --in 'Order 150'").changes
    assert [re.sub(r" \| button.*", "", line) for line in changes] == ["- Order 150 | Paid", "+ Order 150 | Refunded"]
    assert "Order 1500 | Refunded" in run_step("click button Refund --nth -1").changes[1]
    assert run_step("scroll top").action.startswith("scrolled to 0 of")
    assert run_step("scroll down 300").action.startswith("scrolled to 300 of")


def test_a_click_reports_what_it_broke(run_step, get_error):
    run_step("open /trouble")
    assert run_step("expect no-errors").ok
    thrown = run_step("click Throw")
    assert not thrown.ok and "cart is not defined" in thrown.problems[0].message
    exploded = run_step("click Explode")
    assert [problem.kind for problem in exploded.problems] == ["request"]
    assert "ZeroDivisionError: the till is empty" in exploded.text()
    assert "stock is low" in run_step("click Complain").warnings[0].message
    outputs = [run_step("click Grumble").text()]
    wait_until(lambda: outputs.append(run_step("wait").text()) or "printer is offline" in "".join(outputs))
    assert "cart is not defined" in get_error("expect no-errors").message
    assert run_step("reload").ok and run_step("expect no-errors").ok
    assert [problem.kind for problem in run_step("click 'Dead link'").problems] == ["http"]
    assert run_step("open /nowhere --allow http").ok


def test_dialogs_are_answered_and_reported(run_step):
    run_step("open /trouble")
    accepted = run_step("click Ask")
    assert (accepted.dialogs, accepted.changes[-1]) == (['confirm("Really?") accepted'], "+ Confirmed")
    assert run_step("click Ask --dismiss").changes[-1] == "+ Kept"
    assert run_step("click Prompt --answer Espresso").changes[-1] == "+ Espresso"


def test_covers_are_named_and_a_modal_dialog_comes_first(run_step, get_error):
    run_step("open /trouble")
    assert 'button "Buy" is covered by div#cookies "We use cookies"' in get_error(f"click Buy {SHORT_TIMEOUT}").message
    assert get_error(f"click button Empty {SHORT_TIMEOUT}").code == "target-hidden"
    assert run_step("click Sway").changes[-1] == "+ Swayed"
    run_step("click Delete")
    assert get_error(f"fill Coupon FREE {SHORT_TIMEOUT}").code == "target-covered"
    assert "+ Deleted" in run_step("click Delete").changes


def test_wait_outlasts_what_settling_does_not(run_step):
    run_step("open /trouble")
    run_step("click Late")
    assert run_step("wait text 'Arrived late'").ok


def test_a_frozen_page_is_called_hung_and_the_next_step_works(run_step):
    run_step("open /trouble")
    assert [problem.kind for problem in run_step("click Freeze --timeout 3").problems] == ["hung"]
    assert run_step("click Ask").changes[-1] == "+ Confirmed"


def test_history_tabs_and_downloads(run_step, get_error, shop):
    run_step("close")
    run_step("open /")
    assert get_error("back").code == "no-history"
    assert run_step("click link Order").url.endswith("/form")
    assert run_step("back").title == "Home"
    opened = run_step("click 'Order in a new tab'")
    assert (opened.title, opened.problems, opened.notes) == ("New order", [], ["a new tab opened; now on tab 2"])
    assert [line[:3] for line in run_step("tabs").output.splitlines()] == ["  1", "* 2"]
    assert run_step("tabs 1").title == "Home"
    run_step("tabs new /trouble")
    (saved,) = run_step("click Export").downloads
    assert (shop.root / saved).read_text() == "id,total\n1,12\n"
    assert run_step("tabs close").title == "New order"
    assert run_step("eval window.close()").title == "Home"


def test_another_viewport_reports_the_tabs_that_it_closes(run_step):
    run_step("open /form", session="sized")
    run_step("tabs new /", session="sized")
    (note,) = run_step("open / --viewport mobile", session="sized").notes
    assert re.search(r"without the tab http://\S+/form;", note)
    run_step("close", session="sized")


def test_eval_gives_any_value_as_json(run_step):
    run_step("open /")
    for code, value in {
        'document.querySelector("h1")': "<h1>Home</h1>",
        "await Promise.resolve(new Map([[1, 2]]))": [[1, 2]],
        "const a = {}; a.a = a; return a": {"a": "[circular]"},
        "() => 1 + 1": 2,
    }.items():
        assert run_step(f"eval {code}").value == value


def test_eval_gives_null_only_for_null(run_step):
    run_step("open /")
    for code, expected in {
        "10n": "10n",
        "await 10n": "10n",
        "return -0": "-0",
        "NaN": "NaN",
        "undefined": "undefined",
        "null": "null",
        "function () { return 1n }": "1n",
    }.items():
        assert run_step(["eval", code]).text() == expected
    assert run_step("eval undefined").value is None
    nested = {
        "undefined": "undefined",
        "2n ** 64n": "18446744073709551616n",
        "-Infinity": "-Infinity",
        "new Set([1n])": ["1n"],
        "new Date(0)": "1970-01-01T00:00:00.000Z",
        "new Date(NaN)": "Invalid Date",
        "new TypeError('no')": "TypeError: no",
        "Symbol('id')": "Symbol(id)",
        "new WeakMap()": "[object WeakMap]",
        "new Number(3)": 3,
        "null": None,
    }
    assert run_step(["eval", f"[{', '.join(nested)}]"]).value == list(nested.values())


def test_an_acting_step_names_the_page_that_it_acted_on(run_step, get_error):
    run_step("open /form")
    home_url = run_step("open /").url  # another caller of the default session
    error = get_error(f"click Save {SHORT_TIMEOUT}")
    assert f"\npage: {home_url}" in error.message and error.details["acted_on"] == home_url
    result = run_step("click link Order --nth 1")
    assert result.text().splitlines()[0] == f'clicked link "Order" on {home_url}'
    assert (result.json()["acted_on"], result.url) == (home_url, f"{home_url}form")
    assert run_step(["eval", "document.body.append('Added')"]).text().startswith(f"evaluated on {home_url}form\n")
    assert run_step("snapshot").acted_on == ""


def test_shots_show_the_page_as_it_is_with_secrets_painted_out(run_step, shop):
    run_step("open /debug --session small --viewport 400x300")
    assert run_step("text --session small").output == "***"
    with Image.open(shop.root / run_step("shot --session small").path) as image:
        assert image.size == (400, 300)
        assert image.convert("RGB").crop((5, 10, 395, 35)).getcolors() == [(390 * 25, (0x33, 0x33, 0x33))]
    run_step("open /form --session small")
    with Image.open(shop.root / run_step("shot button Save --name save --session small").path) as image:
        assert image.width < 100
    run_step("close --session small")


def test_a_typed_password_stays_out_of_later_output_and_the_log(run_step, shop):
    run_step("open /login")
    output = (
        run_step("fill 'Magic word' 'open sesame!'").text() + run_step("click Enter").text() + run_step("tabs").text()
    )
    assert "word=***" in output and "sesame" not in output
    wait_until(lambda: run_step("wait") and "/welcome?email=&word=***" in shop.log() and "sesame" not in shop.log())


def test_sessions_keep_their_own_sign_in_and_run_at_once(run_step, get_error, shop):
    def visit_as(name):
        with shop.acting(), BrowserSession(name, f"{name}@example.test") as page:
            page.open("/me")
            assert page.eval("localStorage.token") == "t"
            return page.text("h1"), page.state().path

    with ThreadPoolExecutor() as pool:
        (admin, file), (member, _) = pool.map(visit_as, ["admin", "member"])
    assert (admin, member) == ("Hello admin", "Hello member")
    assert [cookie["value"] for cookie in json.loads((shop.root / file).read_text())["cookies"]] == ["admin"]
    assert stat.S_IMODE((shop.root / file).stat().st_mode) == 0o600
    assert (shop.root / file).is_relative_to(shop.sandbox.home.resolve())
    assert not list(shop.root.glob(".amp/**/state*"))
    assert run_step("state saved/login.json --session admin --as admin@example.test").path == "saved/login.json"
    assert json.loads((shop.root / "saved/login.json").read_text())["cookies"]
    run_step("close --session admin")
    assert "state" not in shop.git("status", "--porcelain", "-uall")
    assert [problem.kind for problem in run_step("open /me").problems] == ["login"]
    assert run_step("state --as member@example.test --session keys").ok
    assert get_error("state app.py").code == "bad-file"


def test_a_sign_out_lasts_until_the_next_as(run_step):
    run_step("open /me --as admin@example.test", session="leaver")
    run_step("eval document.cookie = 'user=; max-age=0'", session="leaver")
    assert not run_step("open /me", session="leaver").ok
    assert run_step("open /me --as admin@example.test", session="leaver").ok
    assert run_step("close", session="leaver").action == "closed leaver"


def test_a_confined_caller_stays_in_the_checkout(run_step, get_error, shop):
    run_step("open /form", confined=True)
    outside = shop.root.parent / "outside.txt"
    outside.write_text("private")
    for line in (
        f"upload Receipt {outside}",
        "upload Receipt .env.local",
        "state new.json",
        f"open http://localhost:{shop.sandbox.port + 200}/",
    ):
        assert get_error(line, confined=True).code == "not-allowed"


def test_the_command_line_passes_its_words_through(shop):
    shop.run("browser", "--session", "cli", "open", "/form")
    assert shop.json("browser", "fill", "Name", "--session=cli", "--", "--dry-run")["action"].endswith('"--dry-run"')
    assert shop.run("browser", "fill", "How many", "-5", "--session", "cli").stdout.startswith("filled spinbutton")
    failed = shop.json("browser", "expect", "text", "Nope", "--session", "cli", "--timeout", "0.1", status=1)
    assert (failed["ok"], failed["error"]["code"]) == (False, "expectation-failed")
    assert "the nearest is 'click'" in shop.run("browser", "clik", status=2).stderr
    assert "--double" in shop.run("browser", "click", "--help").stdout
    assert shop.json("browser", "--session", "cli", "eval", "--", "--window.length")["value"] == -1
    assert "cli" in shop.run("browser", "close", "--all").stdout


def test_close_does_not_wait_for_a_step(run_step, get_error, shop):
    run_step("open /")
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(get_error, "eval console.log('blocked-step'), new Promise(() => {}) --timeout 200")
        wait_until(lambda: "blocked-step" in shop.log())
        assert run_step("close").action == "closed default"
        assert waiting.result().code == "page-lost"


def test_a_killed_browser_is_relaunched_and_the_loss_is_reported(run_step, get_error, shop):
    run_step("open /me --as admin@example.test", session="victim")
    run_step("open /form", session="writer")
    killed = list_browsers(shop)
    send_signal(killed, signal.SIGKILL)
    wait_until(lambda: not any(is_alive(process.pid) for process in killed))
    read = run_step("text", session="victim")
    assert read.output == "Hello admin" and "the browser was killed" in read.notes[0]
    error = get_error("click Save", session="writer")
    assert error.code == "page-lost" and "unsent input" in error.message
    assert run_step("click Save", session="writer").ok


def test_a_session_survives_a_stop_of_the_servers_and_reports_the_loss(run_step, shop):
    run_step("open /text")
    shop.run("stop")
    read = run_step("text h2")
    assert read.output == "Invoice no. 7" and "was lost" in read.notes[0]


def test_the_browser_closes_when_its_sessions_are_idle(run_step, shop):
    run_step("close --all")
    shop.run("browser", "open", "/trouble", env={"DEVKIT_BROWSER_IDLE": "0.2"})
    wait_until(lambda: not list_browsers(shop))
    assert "without a step" in run_step("snapshot").notes[0]
