import pytest

from devkit.browser.request_series import PollDetector


def find_first_poll_round(urls, duration):
    """Sends `urls` one after another, and returns the index of the first that is classified as a poll round."""
    detector = PollDetector()
    for index, url in enumerate(urls):
        member = detector.add_request("GET", url, b"", index * duration)
        if member.is_poll_round:
            return index
        member.record_end((index + 1) * duration, was_reported=False)
    return None


@pytest.mark.parametrize(
    ("template", "duration", "expected_index"),
    [
        ("/inbox", 0.25, 2),
        ("/inbox?_={}", 0.25, 2),
        ("/inbox", 2, 1),
        ("/inbox?since={}", 0.25, 5),
        ("/orders?page={}", 0.25, None),
        ("/orders?page={}", 1, 6),
    ],
)
def test_a_poll_is_told_from_the_pages_of_a_list(template, duration, expected_index):
    assert find_first_poll_round(map(template.format, range(10)), duration) == expected_index
