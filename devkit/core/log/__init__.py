"""The one log of a checkout: `TIME [tag] text` on every line, from many processes at once."""
