"""shot-scraper on the browser in SHOT_SCRAPER_BROWSER. It runs in the peers' own environment."""

import os
from functools import partialmethod

from playwright.sync_api import BrowserType
from shot_scraper.cli import cli

BrowserType.launch = partialmethod(BrowserType.launch, executable_path=os.environ["SHOT_SCRAPER_BROWSER"])
cli()
