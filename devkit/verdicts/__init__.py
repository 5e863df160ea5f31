"""What devkit says about a page: pure rules over an observation. Nothing here imports Playwright."""
