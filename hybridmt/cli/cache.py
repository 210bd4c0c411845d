"""`hybridmt cache`."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Sequence
from datetime import timedelta
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from hybridmt.recipes.cache import Entry

_UNITS = {"h": "hours", "d": "days", "w": "weeks"}


def _age(_context: click.Context, _option: click.Parameter, text: str | None) -> timedelta | None:
    """Minutes are left out: 3m could be meant as months."""
    if text is None:
        return None
    if not (age := re.fullmatch(r"(\d{1,4}(?:\.\d+)?) ?(h|hours?|d|days?|w|weeks?|)", text.strip().lower())):
        raise click.BadParameter("Give hours, days or weeks, such as 12h, 30d or 2w.")
    return timedelta(**{_UNITS[age[2][:1] or "d"]: float(age[1])})


def _size(_context: click.Context, _option: click.Parameter, text: str | None) -> str | None:
    if text and text.strip("0 ") and text.strip()[-1].isdigit():
        raise click.BadParameter(f"Give its unit, such as {text}G.")
    return text


def _table(entries: Sequence[Entry], *, each: bool = False) -> Iterator[str]:
    from hybridmt.runtime.memory import format_size

    groups: dict[str, list[Entry]] = {}
    for entry in entries if each else sorted(entries, key=lambda entry: (entry.kind, entry.name)):
        kind = "being made" if entry.kind == "leftover" and entry.in_use else entry.kind
        groups.setdefault(f"{kind}: {entry.folder if each else entry.name}", []).append(entry)
    yield f"{'Count':>7}{'Size':>13}  {'Last used':<18}{'In use':>6}  What"
    for title, group in [*groups.items(), ("in all", list(entries))]:
        size, used = format_size(sum(e.size for e in group)), max(e.last_used for e in group).astimezone()
        in_use = sum(entry.in_use for entry in group) or ""
        yield f"{len(group):>7,}{size:>13}  {used:%Y-%m-%d %H:%M}  {in_use:>6}  {title}"


@click.group(invoke_without_command=True)
@click.option("--list", "each", is_flag=True, help="Show every entry, the longest unused first.")
@click.option("--json", "as_json", is_flag=True, help="Print every entry as JSON.")
def cache(each: bool, as_json: bool) -> None:
    """Show the cached steps, kernels and downloads, or prune them."""
    if click.get_current_context().invoked_subcommand:
        return
    from hybridmt.recipes.cache import cache_entries, cache_folders

    entries = cache_entries()
    if as_json:
        rows = [{key: value for key, value in vars(entry).items() if key != "files"} for entry in entries]
        click.echo(json.dumps(rows, indent=1, default=str))
        return
    for name, folder in cache_folders().items():
        click.echo(f"{name.capitalize():<11}{click.format_filename(folder)}")
    click.echo("\n" + ("\n".join(_table(entries, each=each)) if entries else "They are empty."))


@cache.command()
@click.option("--older-than", metavar="AGE", callback=_age, help="What is unused for this long, such as 30d.")
@click.option(
    "--max-size", metavar="SIZE", callback=_size, help="The longest unused, until the rest fits, such as 20G."
)
@click.option("--all", "everything", is_flag=True, help="All steps, logs and kernels.")
@click.option("--checkpoints", is_flag=True, help="Also interrupted training, which could be resumed.")
@click.option("--downloads", is_flag=True, help="Also downloaded corpora and test sets.")
@click.option("--dry-run", is_flag=True, help="Only show what would go.")
def prune(**chosen: Any) -> None:
    """Delete what killed jobs left, stale kernels, and what the options choose.

    What a running job uses stays, as does every file that hybridmt did not make. No system needs the cache.
    """
    from hybridmt.recipes.cache import prune_cache
    from hybridmt.runtime.memory import format_size

    pruning = prune_cache(**chosen)

    def size(entries: Sequence[Entry]) -> str:
        return format_size(sum(entry.size for entry in entries))

    if pruning.removed:
        click.echo("\n".join(_table(pruning.removed)) + "\n")
    freed, left = ("Would free", "would be") if chosen["dry_run"] else ("Freed", "are")
    click.echo(f"{freed} {size(pruning.removed)}; {size(pruning.kept)} {left} left.")
    if pruning.refused:
        click.echo(f"  {size(pruning.refused)} are in use by running jobs, or are another user's.")
    for kind in ("checkpoint", "download"):
        if not chosen[f"{kind}s"] and (spared := [entry for entry in pruning.kept if entry.kind == kind]):
            click.echo(f"  {size(spared)} are {kind}s, which go only with --{kind}s.")
