"""Every time budget of readiness, in seconds. The page scripts get the same table, in milliseconds."""

from msgspec import Struct, to_builtins


class Budgets(Struct, frozen=True, rename="camel"):
    # Requests
    request: float = 3  # a request that stays open for longer is treated as a long poll
    stream_start: float = 1  # for the first message of a streamed response
    slow_poll_round: float = 1.5  # a repeated request that is held open this long is a poll
    cursor_series: float = 1  # for requests that differ only in a cursor parameter
    numbered_series: float = 5  # for requests that differ only in a number, which may be the pages of a list
    queue_window: float = 1  # requests that start within this time of each other may share a connection queue
    queue_interval: float = 0.3  # the least time between two extensions for queued requests
    refresh_delay: float = 3  # the longest meta refresh that is followed on a page with content
    refresh_grace: float = 1  # for a refresh that is due to start its request

    # A page that is blank or has a loading indicator
    ambiguous_indicator: float = 3  # for sockets, timers and polls, if the indicator may be decoration
    unexplained_indicator: float = 1.5  # when nothing is known to be pending
    unfinished_page: float = 3  # likewise, if the indicator is in place of the content
    error_overlay: float = 0.4  # for a dev server's error screen, which arrives by socket after the failure

    # Work inside the page
    timer: float = 1  # the longest one-off timer that is awaited on every page
    reply: float = 1.1  # for a socket, event stream or worker to reply
    message_gap: float = 0.4  # the least wait for a further message
    message_render: float = 0.03  # for the page to render a message
    browser_task: float = 3  # for IndexedDB, WebAssembly and the like
    media: float = 3  # for fonts and videos, from the start of the document
    idle_loop: float = 1.3  # for a chain of callbacks that changes nothing
    animating_loop: float = 1.6  # for one that animates
    growing_loop: float = 2.6  # for one, or a stream, that adds content
    loop_expiry: float = 1.5  # a call site that was inactive for this long starts a new loop
    recent_change: float = 0.12  # a DOM change this recent is attributed to the running loop
    animation_interval: float = 0.06  # a loop at least this fast is an animation
    finite_interval: float = 0.25  # likewise for an interval that can clear itself
    timer_lateness: float = 0.01  # a timer that fires later than this extends its loop's budget
    render_slice_gap: float = 0.004  # between two slices of a concurrent render
    scroll_step: float = 0.1  # scroll events this close together belong to one scripted scroll
    scroll_end: float = 0.05  # after the last of them
    toast_animation: float = 1.5  # a longer animation that ends by hiding its element is a toast's countdown
    toast_fade_in: float = 0.5  # the part of that countdown that is awaited
    animation_margin: float = 0.5  # an animation is awaited only if it ends this long before the timeout

    # Sampling
    animation_frame: float = 0.25  # for a frame, on a page that may draw none
    in_page_wait: float = 0.2  # one sample waits this long in the page for tasks to end
    request_wait: float = 0.25  # the longest wait for requests between two samples
    sample_pause: float = 0.03  # between two samples, when no event would signal progress
    sample_poll: float = 0.1  # between checks of a sample that has not returned
    timerless_sample: float = 0.7  # then a sample that needs no timer is sent, for a sandboxed document
    child_frame_sample: float = 3
    stall_threshold: float = 0.5  # a longer gap between two samples means that the browser has stalled
    stall_cutoff: float = 1  # this long before the timeout, stalls stop extending budgets
    min_hang: float = 3  # the least time without a response after which a page is hung
    scrolled_content: float = 1.5  # the least wait for content that a full-page capture scrolled into view
    pixel_check: float = 5  # for the screenshot that tells whether a page is blank


BUDGETS = Budgets()
HANG_FRACTION = 0.6  # of the timeout


def get_budgets_in_milliseconds() -> dict[str, int]:
    return {name: round(seconds * 1000) for name, seconds in to_builtins(BUDGETS).items()}
