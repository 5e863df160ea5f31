"""Custom controls, built as the common libraries build them, and pages that undo a step."""

import pytest


@pytest.fixture
def get_error_text(run_step, get_error):
    """Also opens the widgets page."""
    run_step("open /widgets")

    def format_error(line):
        error = get_error(line)
        return f"{error.code}: {error.message}"

    return format_error


def test_an_option_is_taken_from_its_own_list_which_is_then_closed(run_step, get_error_text):
    assert run_step("select Drink tea").action == "selected 'Tea' in combobox \"Drink\""
    assert run_step("expect value Drink Tea").ok and run_step("expect no-text 'Wrong list'").ok
    assert "has no option 'Silk'; the nearest is 'Milk'" in get_error_text("select Drink Silk --timeout 0.5")
    run_step("select Toppings Nuts")
    run_step("select Toppings Nuts Figs")
    assert run_step("expect value Toppings 'With Nuts Figs'").ok
    assert run_step("expect count listbox 1").ok


def test_a_list_may_replace_a_select_or_show_its_choice_beside_its_field(run_step, get_error_text):
    run_step("select Remote Far")
    run_step("select Colour Teal")
    assert run_step("expect value Remote Far").ok
    assert run_step("expect value Colour Teal").action == "ok: value Colour Teal"


def test_what_the_page_undoes_is_no_success(run_step, get_error_text):
    assert get_error_text("select Stuck Tea").splitlines() == [
        "no-effect: 'Tea' was chosen, and combobox \"Stuck\" still shows 'None'",
        f"page: {run_step('snapshot').url}",
    ]
    for line in ("fill Frozen abc", "type Frozen abc", "fill Digits abc", "check Undone --timeout 3"):
        assert get_error_text(line).startswith("no-effect")
    assert run_step("fill Digits abc --allow no-effect").action.startswith("as allowed")
    assert run_step("fill Digits a1b2").notes == ["textbox \"Digits\" now holds '12'"]
    assert run_step("fill Tags urgent").changes == ["+ urgent"]
    assert run_step(["type", "Digits", "\n"]).ok  # Enter is not text that a field keeps


def test_a_checkbox_may_be_reused_for_the_next_row(run_step, get_error_text):
    assert run_step("check Sweep --timeout 0.5").action == "checked checkbox"


def test_keys_do_not_go_to_what_holds_the_focus(run_step, get_error_text):
    run_step("click Trap")
    for line in ("fill Mail a", "press Mail Enter"):
        assert 'does not get the focus, which is in button "Trap"' in get_error_text(line)


def test_wrappers_editors_bare_captions_sliders_and_dates_in_parts_are_filled(run_step, get_error_text):
    assert run_step("fill testid=mail a@example.test").action.startswith('filled textbox "Mail"')
    assert run_step("fill Story Twice").changes[-1].startswith('+ textbox = "Twice"')
    run_step("fill To Oslo")
    assert run_step("eval [from.value, to.value]").value == ["", "Oslo"]
    run_step("fill Due 01/31")
    assert run_step("expect value Due 01/31").ok
    assert run_step("fill slider Volume 8").action == 'moved slider "Volume" to 8'
    assert "stopped at 4" in get_error_text("fill slider Volume 5")


def test_a_click_follows_a_target_that_moves_from_under_the_pointer(run_step, get_error_text):
    assert "+ Kept" in run_step("click Keep").changes


def test_scroll_finds_a_row_that_is_not_rendered_yet(run_step, get_error_text):
    assert run_step("scroll 'Row 6' --in '#long'").action.startswith("scrolled to")
    assert run_step("scroll Trap").action == 'scrolled to button "Trap"'


def test_a_count_may_be_a_range(run_step, get_error_text):
    assert all(run_step(f"expect count button {count}").ok for count in ("3", "2+", "1-3", ">= 3", "<4"))
    for count in ("4+", "0-2", ">3"):
        assert "there are 3" in get_error_text(f"expect count button {count} --timeout 0.1")


def test_a_field_that_formats_or_passes_its_text_on_has_taken_it(run_step):
    run_step("open /eager")
    run_step("fill Phone 5550101")
    assert run_step("fill Phone 5550101").notes == ["textbox \"Phone\" still holds '+1 5550101'"]
    assert "+ Try 1 was wrong" in run_step("fill Code 1234").changes
    assert "+ Milk" in run_step("type Scan 1234").changes
    assert run_step("type Terminal ls").ok


def test_a_field_that_clears_itself_at_once_passes_only_with_evidence_that_it_took_the_text(run_step):
    run_step("open /eager")
    result = run_step("fill Barcode 1234")
    assert result.ok
    assert result.notes == ["textbox \"Barcode\" holds '' again; the page may have consumed the text"]
    assert run_step("fill Age abc --allow no-effect").action.startswith("as allowed")


def test_a_field_that_restores_its_old_value_fails_even_if_the_page_reacts(run_step, get_error):
    run_step("open /eager")
    assert get_error("fill Quantity abc").code == "no-effect"
    assert run_step("fill Quantity abc --allow no-effect").action.startswith("as allowed")


def test_keys_follow_a_focus_that_moves_to_another_field_or_is_refused(run_step):
    run_step("open /eager")
    assert run_step("type Find shoes").action == 'typed "shoes" into textbox "Large"'
    run_step("click Start")
    assert "+ Jumped" in run_step("press canvas ArrowUp").changes


def test_a_target_that_is_rerendered_under_the_pointer_is_clicked(run_step):
    run_step("open /eager")
    assert "+ Picked" in run_step("click Pick").changes
