"""The warm browser, and what it does with a page: wait for it, judge it, capture it."""
