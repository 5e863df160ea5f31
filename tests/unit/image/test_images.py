import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageDraw

import devkit
from devkit import Box
from devkit.image import diff


@pytest.fixture
def checkout(sandbox):
    return sandbox.checkout()


def draw_card(text="Total: 1,234.50", size=(400, 200)):
    image = Image.new("RGB", size, "white")
    ImageDraw.Draw(image).rectangle((40, 30, 239, 129), "#2563eb")
    ImageDraw.Draw(image).text((60, 60), text, "white", font_size=14)
    return image


def compare_images(checkout, a, b, suffix=".png", **options):
    a.save(checkout.root / "a.png")
    b.save(checkout.root / f"b{suffix}", lossless=True)
    return devkit.diff_images("a.png", f"b{suffix}", cwd=checkout.root, **options)


def test_a_blank_image_has_no_content_and_transparency_is_shown(checkout):
    Image.new("RGBA", (9, 9), (10, 20, 30, 0)).save(checkout.root / "a.png")
    result = devkit.measure_image("a.png", cwd=checkout.root)
    assert (result.content, result.background) == (None, "#00000000")


def test_the_least_change_counts_unless_it_is_tolerated(checkout):
    other = draw_card()
    other.putpixel((399, 199), (255, 255, 254))
    assert compare_images(checkout, draw_card(), other).regions == [Box(399, 199, 1, 1)]
    assert compare_images(checkout, draw_card(), other, tolerance=1).ok


@pytest.mark.parametrize(("mode", "suffix"), [("RGBA", ".png"), ("P", ".png"), ("RGB", ".webp"), ("RGB", ".bmp")])
def test_the_same_picture_saved_another_way_is_the_same(checkout, mode, suffix):
    assert compare_images(
        checkout, draw_card(""), draw_card("").quantize() if mode == "P" else draw_card("").convert(mode), suffix
    ).ok


def test_sixteen_bit_grey_is_read_as_it_looks(checkout):
    assert compare_images(checkout, Image.new("L", (4, 4), 100), Image.new("I;16", (4, 4), 100 * 257)).ok


def test_alpha_counts_and_what_it_hides_does_not(checkout):
    def create_filled_image(*color):
        return Image.new("RGBA", (4, 4), color)

    assert compare_images(checkout, create_filled_image(1, 2, 3, 0), create_filled_image(9, 9, 9, 0)).ok
    assert (
        compare_images(checkout, create_filled_image(1, 2, 3, 255), create_filled_image(1, 2, 3, 254)).changed_pixels
        == 16
    )


def test_another_size_is_a_difference(checkout):
    result = compare_images(checkout, draw_card(), draw_card(size=(400, 260)))
    assert result.regions == [Box(0, 200, 400, 60)] and "400x200 and 400x260" in result.text()


@given(st.sets(st.tuples(st.integers(0, 199), st.integers(0, 149)), min_size=1, max_size=60))
def test_regions_cover_every_changed_pixel_and_join_neighbours(points):
    mask = Image.new("L", (200, 150))
    for point in points:
        mask.putpixel(point, 255)
    boxes = diff.find_changed_regions(mask)
    boxes_by_point = {
        (x, y): {b for b in boxes if 0 <= x - b.x < b.width and 0 <= y - b.y < b.height} for x, y in points
    }
    for x, y in points:
        assert all(boxes_by_point[x, y] & boxes_by_point[u, v] for u, v in points if max(abs(x - u), abs(y - v)) <= 12)


@pytest.mark.parametrize(
    ("operation", "files", "options", "code", "expected_message"),
    [
        (devkit.measure_image, ["crad.png"], {}, "no-image", "the nearest is card.png"),
        (devkit.measure_image, ["text.png"], {}, "bad-image", "no image"),
        (devkit.diff_images, ["card.png", "cut.png"], {}, "bad-image", "truncated"),
        (devkit.measure_image, ["huge.png"], {}, "image-too-large", "80 million"),
        (devkit.measure_image, ["card.png"], {"at": [(400, 0)]}, "bad-point", "400x200"),
        (devkit.diff_images, ["card.png", "card.png"], {"name": "../x"}, "bad-name", "../x"),
    ],
)
def test_bad_input_is_explained(checkout, operation, files, options, code, expected_message):
    draw_card().save(checkout.root / "card.png")
    checkout.write("cut.png", (checkout.root / "card.png").read_bytes()[:600])
    checkout.write("text.png", "not found")
    if "huge.png" in files:
        Image.new("1", (10_000, 10_000)).save(checkout.root / "huge.png")
    with pytest.raises(devkit.UsageError) as raised:
        operation(*files, cwd=checkout.root, **options)
    assert raised.value.code == code and expected_message in raised.value.message


@pytest.mark.parametrize(("mode", "sample"), [("I;16", b"\x80\x40"), ("I;16B", b"\x40\x80")])
def test_sixteen_bit_grey_is_read_in_either_byte_order(tmp_path, mode, sample):
    Image.frombytes(mode, (2, 2), sample * 4).save(tmp_path / "grey.tif")
    assert devkit.measure_image(tmp_path / "grey.tif").background == "#404040"


def test_samples_with_no_scale_are_refused(tmp_path):
    Image.new("I", (2, 2), 20_000).save(tmp_path / "depth.tif")
    with pytest.raises(devkit.UsageError, match="32-bit"):
        devkit.measure_image(tmp_path / "depth.tif")


def test_a_wide_and_a_tall_image_are_refused_before_memory_is_spent(tmp_path):
    Image.new("1", (60_000, 1)).save(tmp_path / "wide.png")
    Image.new("1", (1, 60_000)).save(tmp_path / "tall.png")
    with pytest.raises(devkit.UsageError, match="60000x1 and 1x60000"):
        devkit.diff_images("wide.png", "tall.png", cwd=tmp_path)
