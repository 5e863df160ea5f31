from devkit.automation import storage_state
from devkit.project import Checkout

SAVED = '{"cookies": [{"name": "session", "value": "1"}], "origins": []}'


def test_cookies_saved_in_the_checkout_by_an_earlier_version_are_moved_once(sandbox):
    app = sandbox.checkout({".amp/in/state-default.json": SAVED, ".amp/in/state-of-play.json": '{"notes": 1}'})
    with app.acting():
        checkout = Checkout.discover()
    storage_state.migrate_legacy_files(checkout)
    destination = storage_state.get_default_path(checkout, "default")
    assert destination.read_text() == SAVED and not destination.is_relative_to(app.root)
    assert [path.name for path in app.root.glob(".amp/in/state-*")] == ["state-of-play.json"]
    assert str(destination) in app.log()

    explicit_path = app.write(".amp/in/state-default.json", SAVED)
    storage_state.migrate_legacy_files(checkout)
    assert explicit_path.exists()
