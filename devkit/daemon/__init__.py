"""The one long-lived process of a checkout: the proxy, the browser pool and the socket that commands use."""
