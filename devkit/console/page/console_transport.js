// In devkit's browser each report is one console message. That needs no server, no CSP can block it, and it arrives in
// order with the browser's events, even if the page then hangs or navigates.

const nativeDebug = console.debug.bind(console);
const sendReport = (report) => nativeDebug(`\u2063devkit${toJson({ ...report, event: undefined })}`);
installHooks(window, createRateLimitedReporter(sendReport), true);
