import random
from pathlib import Path

from hypothesis import given
from hypothesis import strategies as st

from devkit.proxy import targets

ROOT = Path("/home/user/shop")


def test_a_checkout_inside_an_amp_directory_keeps_its_source_files():
    root = Path("/home/user/.amp/work/shop")
    assert not targets.names_state_directory(f"/@fs{root}/src/main.ts", root)
    for suffix in (".amp/in/server.log", "../../in/server.log", "%2e%2e/%2e%2e/in/server.log"):
        assert targets.names_state_directory(f"/@fs{root}/{suffix}", root)


def test_random_encodings_are_recognised():
    generator = random.Random(12)
    for _ in range(500):
        path = "/base/.amp/in/server.log"
        path = "".join(generator.choice([character, character.upper()]) for character in path)
        for _ in range(generator.randint(1, 3)):
            path = "".join(generator.choice([character, f"%{ord(character):02x}"]) for character in path)
        assert targets.mentions_reserved_name(path) and targets.names_state_directory(path, ROOT), path


FRAGMENTS = [".", "a", "M", "p", ".a", "mp", "__", "dev", "%", "%6d", "25", "\t", "\u200c", "\ufeff", "\\", "/", "é"]


@given(st.lists(st.sampled_from(FRAGMENTS), max_size=8).map("".join))
def test_the_quick_filter_agrees_with_full_decoding(target):
    decoded = targets.decode_target(target)
    assert targets.mentions_reserved_name(target) == (".amp" in decoded or "__dev" in decoded)
