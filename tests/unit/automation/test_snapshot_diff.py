from devkit.automation.snapshot_diff import diff_snapshots, truncate_middle


def test_of_equal_lines_the_new_one_is_shown():
    assert diff_snapshots(['button "Del" @e1'], ['button "Del" @e2', 'button "Del" @e1']) == ['+ button "Del" @e2']


def test_a_reload_is_no_change_but_for_its_refs():
    before, after = ['link "Home" @e1', "1 item"], ['link "Home" @e2', "2 items"]
    assert diff_snapshots(before, after) == ["- 1 item", "+ 2 items", "(unchanged controls have new refs)"]


def test_a_control_that_changed_takes_one_line():
    assert diff_snapshots(['checkbox "Gift" @e1'], ['checkbox "Gift" [checked] @e1']) == [
        '+ checkbox "Gift" [checked] @e1'
    ]


def test_sorting_is_a_change():
    assert diff_snapshots(["head", "a", "b"], ["head", "b", "a"])[1:] == ["  b", "  a"]


def test_a_large_change_is_counted():
    lines = diff_snapshots([f"old {n}" for n in range(5000)], [f"new {n}" for n in range(5000)])
    assert len(lines) == 22
    assert lines[-1] == "+ … 4,986 more lines"


def test_long_output_keeps_its_start_and_end():
    truncated = truncate_middle("\n".join(f"row {n}" for n in range(5000)), 1000, "add --all")
    assert len(truncated) < 1100
    assert truncated.startswith("row 0\n") and truncated.endswith("row 4999") and "add --all" in truncated
