import io
import os

from PIL import Image

from devkit.image.attachments import encode_attachments


def test_tiles_are_bounded_and_every_file_gets_one(tmp_path):
    sizes = {"tall": (100, 60_000), "wide": (3000, 100), "exact": (2000, 2000)}
    for name, size in sizes.items():
        Image.new("RGB", size).save(tmp_path / f"{name}.png")
    attachments, notes = encode_attachments([tmp_path / f"{name}.png" for name in sizes])
    attached_sizes = [Image.open(io.BytesIO(data)).size for data, _ in attachments]
    assert attached_sizes == [(100, 2000)] * 3 + [(2000, 100), (1060, 100), (2000, 2000)]
    assert "only the first 3 of its 31 tiles" in notes[0] and "2 overlapping tiles" in notes[1]


def test_an_image_too_large_for_a_model_is_made_smaller(tmp_path):
    Image.frombytes("RGB", (1280, 1400), os.urandom(1280 * 1400 * 3)).save(file := tmp_path / "noise.png")
    [(data, kind)], _ = encode_attachments([file])
    assert kind == "image/jpeg" and len(data) < 3_500_000 < file.stat().st_size
