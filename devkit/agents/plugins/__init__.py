"""The plugin API, the loader of plugin files, and the server for tools that a script registers."""
