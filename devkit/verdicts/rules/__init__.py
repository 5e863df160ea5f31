"""One module for each verdict rule. `devkit.verdicts.registry` lists them."""
