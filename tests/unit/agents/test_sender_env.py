from devkit.agents.threads.sender_env import LATEST, EnvPublisher, EnvReader


def publish_env(directory, env):
    publisher = EnvPublisher(directory, env)
    with publisher.publish_env():
        return publisher.name


def list_files(directory):
    return {path.name for path in directory.glob("env/*")}


def test_pruning_leaves_only_the_required_files_and_the_reader_keeps_the_rest(tmp_path):
    first, second = (publish_env(tmp_path, {"KEY": value, "PWD": "/"}) for value in ("one", "two\udcff"))
    reader = EnvReader(tmp_path)
    reader.prune_files([second])
    assert list_files(tmp_path) == {second}
    assert reader.load_env(first) == {"KEY": "one"}
    assert reader.load_env("from another machine") == reader.load_env() == {"KEY": "two\udcff"}
    assert EnvReader(tmp_path).load_env(first) == {}


def test_an_environment_that_is_required_again_returns_to_disk(tmp_path):
    name, reader = publish_env(tmp_path, {"KEY": "one"}), EnvReader(tmp_path)
    reader.prune_files()
    assert list_files(tmp_path) == set()
    reader.prune_files([name])
    assert EnvReader(tmp_path).load_env(name) == {"KEY": "one"}


def test_a_reader_that_prunes_and_exits_during_a_send_does_not_lose_the_environment(tmp_path):
    publisher = EnvPublisher(tmp_path, {"KEY": "one"})
    with publisher.publish_env():
        EnvReader(tmp_path).prune_files()
    assert list_files(tmp_path) == {publisher.name, LATEST}
