from devkit.proof.script_parser import RunCommand, parse_script

SOURCE = '# Title\nopen /\n\n# Why\n# fill Password switched-off\nclick #save\nrun --exit 3 echo "a" \\\n  b\n'


def test_comments_become_the_title_and_headings(tmp_path):
    script = parse_script(SOURCE, "a.proof", tmp_path)
    assert script.title == "Title"
    assert [(line.number, line.comment) for line in script.lines] == [(2, ""), (6, "Why"), (7, "")]
    assert script.lines[2].parse_action() == RunCommand('echo "a" b', exit=3)


def test_a_comment_may_begin_with_a_verb(tmp_path):
    script = parse_script(
        '# check out as a guest\n# open the cart\n# fill Password "a b c"\n# run db -u a -p b\nopen /', "a", tmp_path
    )
    assert (script.title, script.lines[0].comment) == ("check out as a guest", "open the cart")


def test_a_variable_that_is_set_needs_no_braces(tmp_path):
    variables = {"OUTPUT": "7"}
    line = parse_script("open /$OUTPUT/$USD", "a", tmp_path).lines[0]
    assert line.parse_action(variables.__getitem__, variables).value == "/7/$USD"


def test_a_file_as_people_save_it_reads_the_same(tmp_path):
    saved_text = "\ufeff" + SOURCE.replace("open /", "\t devkit browser open /  ").replace("\n", "\r\n")
    assert parse_script(saved_text, "a", tmp_path) == parse_script(SOURCE, "a", tmp_path)
