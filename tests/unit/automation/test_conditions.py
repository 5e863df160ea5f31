from devkit.automation.conditions.text import contains_text
from devkit.automation.conditions.url import url_matches


def test_text_and_urls_are_not_matched_by_accident():
    assert contains_text("It’s\u00a0paid", "It's paid") and contains_text("Total: 3.", "Total: 3")
    assert not any(
        contains_text(*pair) for pair in [("Unpaid", "Paid"), ("13 orders", "3 orders"), ("Total: 30", "Total: 3")]
    )
    assert not any(contains_text(text, "5") for text in ("-5", "at −5 °C", "5.99", "5,000", "5.001", "$-5"))
    assert all(contains_text(text, "5") for text in ("$5.00", "5, 6", "A-5", "1-5", "- 5"))
    assert all(
        url_matches("http://h/orders/7/?a=1&b=2", expected) for expected in ("/orders/7", "/orders/7?b=2", "/orders/*")
    )
    assert not any(
        url_matches("http://h/login?next=/orders", expected) for expected in ("/orders", "/", "/login?next=/")
    )
