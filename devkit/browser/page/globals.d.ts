// What the probe's scripts get from `probe.py`, and what they assume of the page.

/** The table of `budgets.py`, in milliseconds. */
declare const BUDGETS: Record<string, number>;
