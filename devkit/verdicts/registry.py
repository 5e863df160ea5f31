"""The verdict rules, in the order in which they run."""

from devkit.verdicts.rule import ANY_PROBLEM, Rule
from devkit.verdicts.rules import (
    blank_page,
    capture_failure,
    console_errors,
    error_message,
    error_overlay,
    exceptions,
    failed_downloads,
    failed_requests,
    http_error,
    hung_page,
    loading_indicator,
    login_required,
    login_scope,
    mistyped_resources,
    offscreen_content,
    open_requests,
    pending_work,
    readiness_timeout,
    reload_loop,
    server_errors,
    stuck_page,
)
from devkit.verdicts.verdict import FindingKind

_NOT_READY = {FindingKind.HUNG, FindingKind.UNSETTLED}
# Each of these accounts for whatever else the page displays.
_DISPLAY_EXPLAINED = {*_NOT_READY, FindingKind.LOGIN, FindingKind.OVERLAY}

RULES = (
    Rule(login_required.check_login_required),
    Rule(http_error.check_http_error, unless={FindingKind.LOGIN}),
    Rule(failed_requests.check_failed_requests),
    Rule(mistyped_resources.check_mistyped_resources),
    Rule(failed_downloads.check_failed_downloads),
    Rule(exceptions.check_exceptions),
    Rule(console_errors.check_console_errors),
    Rule(hung_page.check_hung_page),
    Rule(reload_loop.check_reload_loop, unless=_DISPLAY_EXPLAINED),
    Rule(error_overlay.check_error_overlay, unless=_DISPLAY_EXPLAINED),
    Rule(blank_page.check_blank_page, unless=_DISPLAY_EXPLAINED),
    Rule(readiness_timeout.check_readiness_timeout, unless=_DISPLAY_EXPLAINED),
    Rule(stuck_page.check_stuck_page, unless={*_DISPLAY_EXPLAINED, FindingKind.BLANK}),
    Rule(error_message.check_error_message, unless=ANY_PROBLEM),
    Rule(open_requests.check_open_requests, unless=_NOT_READY),
    Rule(pending_work.check_pending_work, unless=ANY_PROBLEM),
    Rule(loading_indicator.check_loading_indicator, unless=ANY_PROBLEM),
    Rule(offscreen_content.check_offscreen_content, unless=_NOT_READY),
    Rule(server_errors.check_server_errors, unless={FindingKind.HTTP, FindingKind.REQUEST}),
    Rule(capture_failure.check_capture_failure, unless=ANY_PROBLEM),
    Rule(login_scope.check_login_scope, unless=ANY_PROBLEM),
)
