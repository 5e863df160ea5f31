from devkit.automation.step_masking import StepMasker
from devkit.core.masking.masker import Masker


def test_a_password_is_masked_however_it_is_spelled():
    mask = StepMasker(Masker(), ['p@ss "w/rd"~'])
    for encoded in ('p@ss "w/rd"~', "p%40ss+%22w%2Frd%22%7E", 'p@ss \\"w/rd\\"~', "p@ss &quot;w/rd&quot;~"):
        assert mask(f"a={encoded}&b") == "a=***&b"


def test_a_password_is_masked_as_other_languages_escape_it():
    mask = StepMasker(Masker(), ["it's&ü/1", "hunter2"])
    for encoded in (r"it\'s&\xc3\xbc/1", r"it's\u0026\u00FC\/1", "it&#39;s&amp;ü/1", "it%2527s%2526%25C3%25BC%252F1"):
        assert mask(f"a={encoded}&b") == "a=***&b"
    assert mask("next=%3Fp%3Dhunter2 /hunter2/") == "next=%3Fp%3D*** /***/"


def test_a_short_password_spares_longer_words_and_paths():
    assert StepMasker(Masker(), ["admin"])("/admin/?p=admin admin@example.test") == "/admin/?p=*** admin@example.test"


def test_a_secret_that_was_cut_short_is_masked():
    assert StepMasker(Masker(["0123456789abcdef"]))('button "key 0123456789a…"') == 'button "key ***…"'
