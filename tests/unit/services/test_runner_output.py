from devkit.core.log import reader
from devkit.core.masking.masker import Masker
from devkit.services import runner_output


def test_a_panel_that_is_drawn_again_is_logged_when_its_words_change(tmp_path, capfd):
    recorder = runner_output.OutputRecorder(str(log := tmp_path / "log"), "web", Masker())
    for spinner, state in zip("⠋⠙⠹⠸", ("building", "building", "building", "ready"), strict=True):
        recorder.feed(f"\r\x1b[2A\x1b[J{spinner} App\n{state}\nq quit".encode())
    recorder.feed(b"\nGET /\nGET /\n")
    assert [line.text for line in reader.read_lines(log)[0]] == [
        "⠋ App",
        "building",
        "ready",
        "q quit",
        "GET /",
        "GET /",
    ]
    assert capfd.readouterr().out.count("App") == 4


def test_a_line_that_is_printed_again_above_a_panel_is_logged_again(tmp_path, capfd):
    recorder = runner_output.OutputRecorder(str(log := tmp_path / "log"), "web", Masker())
    recorder.feed(b"App\nq quit\n")
    for _ in range(2):
        recorder.feed(b"\x1b[2K\x1b[1A\x1b[2K\x1b[1A\x1b[GError: down {\n}\nApp\n")
        recorder.feed(b"q quit\n")
    assert [line.text for line in reader.read_lines(log)[0]] == ["App", "q quit", *["Error: down {", "}"] * 2]
    assert capfd.readouterr().out.count("App") == 3
