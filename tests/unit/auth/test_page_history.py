from devkit.auth.page_history import PageDigest, PageHistory

FIRST, SECOND, MOBILE = PageDigest("desktop", 1), PageDigest("desktop", 2), PageDigest("mobile", 3)


def test_a_digest_is_evidence_for_its_own_url_and_view_only():
    history = PageHistory()
    assert not history.is_stable("/")
    history.record_digest("/", FIRST)
    history.record_digest("/", MOBILE)
    assert history.is_stable("/") and history.has_digest("/", FIRST) and history.has_digest("/", MOBILE)
    assert not history.has_digest("/", PageDigest("mobile", 1)) and not history.has_digest("/other", FIRST)


def test_a_new_digest_replaces_the_old_and_the_url_is_unstable_until_it_repeats():
    history = PageHistory()
    history.record_digest("/", FIRST)
    history.record_digest("/", SECOND)
    assert not history.is_stable("/") and not history.has_digest("/", FIRST)
    history.record_digest("/", SECOND)
    assert history.is_stable("/")


def test_the_least_recently_recorded_url_is_evicted():
    history = PageHistory()
    for index in range(1000):
        history.record_digest(f"/{index}", FIRST)
        history.record_digest("/", FIRST)
    assert [history.has_digest(url, FIRST) for url in ("/", "/999", "/0")] == [True, True, False]
