import pytest
from PIL import Image, ImageDraw


@pytest.fixture
def checkout(sandbox):
    return sandbox.checkout()


def draw_card(text="Total: 1,234.50", size=(400, 200)):
    image = Image.new("RGB", size, "white")
    ImageDraw.Draw(image).rectangle((40, 30, 239, 129), "#2563eb")
    ImageDraw.Draw(image).text((60, 60), text, "white", font_size=14)
    return image


def test_measure_gives_size_colours_content_box_and_points(checkout):
    draw_card("").save(checkout.root / "a.png")
    assert checkout.run("image", "measure", "a.png", "--at", "40,30", "--at", "39, 30").stdout.splitlines() == [
        "size: 400x200",
        "background: #ffffff",
        "content: 200x100 at 40,30; margins left 40, top 30, right 160, bottom 70",
        "colors: #ffffff 75.0%, #2563eb 25.0%",
        "at 40,30: #2563eb",
        "at 39,30: #ffffff",
    ]


def test_one_changed_digit_is_found_and_marked(checkout):
    draw_card().save(checkout.root / "a.png")
    draw_card("Total: 1,234.58").save(checkout.root / "b.png")
    result = checkout.json("image", "diff", "a.png", "b.png", status=1)
    (region,) = result["regions"]
    assert region["x"] > 130 and region["width"] < 12
    with Image.open(checkout.root / result["path"]) as marked:
        assert (result["changed_pixels"], (220, 20, 20)) in marked.convert("RGB").getcolors()
    assert checkout.run("image", "diff", "a.png", "a.png").stdout.startswith("same")


def test_a_malformed_point_exits_2(checkout):
    draw_card().save(checkout.root / "card.png")
    error = checkout.json("image", "measure", "card.png", "--at", "middle", status=2)["error"]
    assert error["code"] == "bad-point" and "'middle'" in error["message"]
