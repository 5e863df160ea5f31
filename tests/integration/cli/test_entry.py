import json


def test_help_is_a_word_too(sandbox):
    assert "--viewport" in sandbox.checkout().run("help", "shot").stdout


def test_an_argument_that_is_not_unicode_gets_an_error_object(sandbox):
    failed = sandbox.checkout().run("image", "measure", "\udcff", "--json", status=2)
    assert json.loads(failed.stdout)["error"]["code"] == "no-image"
