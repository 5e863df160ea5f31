"""What devkit knows about each language runtime, whichever framework it runs."""

from msgspec import Struct

from devkit.frameworks.descriptor import LogSignatures, Runtime


class RuntimeDescriptor(Struct, frozen=True, kw_only=True):
    """The patterns match the whole file name of an executable."""

    interpreter_pattern: str  # the executable of a running process
    launcher_pattern: str  # the first word of a command that runs an app in this runtime
    extensions: str  # of the code and templates that it can load, separated by spaces
    logs: LogSignatures


RUNTIMES: dict[Runtime, RuntimeDescriptor] = {
    "javascript": RuntimeDescriptor(
        interpreter_pattern="node(js)?|bun|deno",
        launcher_pattern="node|nodemon|tsx|ts-node(-dev)?|bun|deno|nest",
        extensions="js mjs cjs jsx ts mts cts tsx vue svelte astro coffee css scss ejs pug hbs handlebars njk eta",
        logs=LogSignatures(
            reloader_crash="Failed running '",  # `node --watch`
            frame="at ",
            final_frame=r"\s*at ",
            continuation=r"\s|at |Caused by|}",
            library_path=r"node_modules/|\bnode:",
        ),
    ),
    "python": RuntimeDescriptor(
        interpreter_pattern=r"(?i:(python|pypy)[\d.]*t?|uwsgi|granian)",
        launcher_pattern=r"python[\d.]*|.*\.py|uv|poetry|pipenv|pdm|\w+corn|daphne|granian|uwsgi|waitress-serve|celery",
        extensions="py pyx jinja jinja2 j2 mako pt",
        logs=LogSignatures(
            traceback_header="Traceback",
            frame='File "',
            library_path=r"(?:site|dist)-packages/|/lib/python\d|<frozen ",
            noise=r"\s*[\^~]+$|Traceback \(most recent|\s*\.\.\.<\d+ lines>",
        ),
    ),
    "ruby": RuntimeDescriptor(
        interpreter_pattern=r"ruby[\d.]*",
        launcher_pattern="bundle|rails|puma|ruby",
        extensions="rb ru erb haml slim",
        logs=LogSignatures(frame="from ", library_path="/gems/"),
    ),
    "php": RuntimeDescriptor(
        interpreter_pattern=r"(franken)?php[\d.]*",
        launcher_pattern=r"php|heroku-php-\w+",
        extensions="php phtml twig",
        logs=LogSignatures(library_path="/vendor/"),
    ),
    "other": RuntimeDescriptor(
        interpreter_pattern=r"java|dotnet|beam(\.smp)?|perl[\d.]*|lua(jit|[\d.]*)|R|julia",
        launcher_pattern="java|go|mix|dotnet|cargo",
        extensions="go rs c cc cpp h hpp java kt scala clj cs cshtml razor fs ex exs heex erl swift zig dart cr hs pl "
        "pm lua r jl templ tmpl gohtml css js",
        logs=LogSignatures(library_path="/pkg/mod/"),
    ),
}
