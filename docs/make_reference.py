"""Write commands.md and python.md from the code. A test fails when they are out of date."""

import ast
import inspect
import re
import typing
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path

import click
from pydantic import BaseModel

from hybridmt.cli.main import main

DOCS = Path(__file__).parent
_GENERATED = "<!-- Made by docs/make_reference.py. Edit the code, and run that. -->"

# The library function behind each command.
FUNCTIONS = {
    "align": "recipes.align.align",
    "cache": "recipes.cache.cache_entries",
    "cache prune": "recipes.cache.prune_cache",
    "combine": "recipes.combine.combine_systems",
    "compare": "recipes.compare.compare",
    "coverage": "recipes.coverage.report_coverage",
    "doctor": "recipes.doctor.examine",
    "evaluate": "recipes.evaluate.evaluate",
    "examples": "recipes.experiment_examples.copy_examples",
    "filter": "recipes.filter.filter_corpus",
    "glossary": "systems.glossaries.store_glossary",
    "keyphrases": "recipes.keyphrases.keyphrases",
    "lm score": "recipes.lm.score_lm",
    "lm train": "recipes.lm.train_lm",
    "moses image": "recipes.moses_image.build_image",
    "nmt distill": "recipes.distill.distill",
    "nmt import": "recipes.nmt_import.import_model",
    "nmt train": "recipes.nmt_train.train_nmt",
    "run": "recipes.experiment.run_experiment",
    "select": "recipes.select.select_data",
    "serve": "server.running.serve",
    "smt build": "recipes.smt_build.build_smt",
    "smt export": "recipes.smt_export.export_smt",
    "smt import": "recipes.smt_import.import_smt",
    "smt prepare": "recipes.exported.prepare_for_moses",
    "smt restore": "recipes.exported.restore_from_moses",
    "split": "recipes.split.split_corpus",
    "translate": "load",
}


def commands(command: click.Command = main, parent: click.Context | None = None) -> Iterator[click.Context]:
    name = command.name if parent else "hybridmt"
    context = click.Context(command, parent, name, terminal_width=110, **command.context_settings)
    if not (parent and isinstance(command, click.Group) and not command.invoke_without_command):
        yield context
    for _, child in sorted(getattr(command, "commands", {}).items()):
        yield from commands(child, context)


def command_reference() -> Iterator[str]:
    yield from ("# Commands", _GENERATED)
    yield (
        "Each command's `--help`. Results go to stdout, and logs and progress to stderr. "
        "A mistake gives one line with its cause and remedy, and a non-zero exit. "
        "[Data and text](data.md) says what a CORPUS can be."
    )
    for context in commands():
        yield f"## {context.command_path}"
        yield f"```text\n{context.get_help()}\n```"


def _outline(thing: typing.Any) -> str:
    """The source of a function or class, without the bodies of functions and without what is private."""
    source = inspect.getsource(thing)
    lines, top = source.splitlines(), ast.parse(source).body[0]
    for node in reversed(top.body if isinstance(top, ast.ClassDef) else [top]):
        if isinstance(node, ast.FunctionDef) and node.name.startswith("_"):
            del lines[min(part.lineno for part in [node, *node.decorator_list]) - 1 : node.end_lineno]
        elif isinstance(node, ast.FunctionDef) and ast.get_docstring(node):
            del lines[node.body[0].end_lineno : node.end_lineno]
        elif isinstance(node, ast.FunctionDef) and node.body[0].lineno > node.lineno:
            lines[node.body[0].lineno - 1 : node.end_lineno] = [" " * node.body[0].col_offset + "..."]
    kept = "\n".join(line for line in lines if not line.lstrip().startswith("model_config"))
    return re.sub(r"\n{3,}", "\n\n", kept).rstrip()


def _own_classes(hint: typing.Any) -> Iterator[type]:
    """The classes of ours that a type names, and those that their settings nest."""
    for argument in typing.get_args(hint):
        yield from _own_classes(argument)
    if inspect.isclass(hint) and hint.__module__.startswith("hybridmt"):
        yield hint
        for field in hint.model_fields.values() if issubclass(hint, BaseModel) else ():
            yield from _own_classes(field.annotation)


def _listing(thing: typing.Any) -> str:
    return f"```python\n# {thing.__module__}\n{_outline(thing)}\n```"


def python_reference() -> Iterator[str]:
    yield from ("# Python", _GENERATED)
    yield (
        "Each [command](commands.md) calls one of these functions, listed with the settings that it takes "
        "and what it returns. A comment names the module to import from. "
        "A mistake raises `hybridmt.UserError`, and the log goes to the `hybridmt` logger."
    )
    listed: set[type] = set()
    for command, name in FUNCTIONS.items():
        module, _, attribute = f"hybridmt.{name}".rpartition(".")
        function = getattr(import_module(module), attribute)
        yield from (f"## {command}", _listing(function))
        hints = (
            [import_module("hybridmt.core.protocols").System]
            if name == "load"
            else function.__annotations__.values()
        )
        for kind in (kind for hint in hints for kind in _own_classes(hint)):
            if kind not in listed:
                listed.add(kind)
                yield _listing(kind)


def pages() -> dict[Path, str]:
    parts = {"commands.md": command_reference(), "python.md": python_reference()}
    return {DOCS / name: "\n\n".join(paragraphs) + "\n" for name, paragraphs in parts.items()}


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, encoding="utf-8", newline="\n")
