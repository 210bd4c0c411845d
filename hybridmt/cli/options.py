"""Options that several commands share."""

from pathlib import Path

import click

EXISTING_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
NEW_FILE = click.Path(dir_okay=False, writable=True, path_type=Path)

pair = click.option("--pair", required=True, metavar="SRC-TGT", help="The languages, such as de-en.")
threads = click.option("--threads", type=click.IntRange(min=1), help="Cores to use.  [default: all]")
seed = click.option("--seed", type=click.IntRange(min=0), default=1, help="Fixes every random choice.")
encoding = click.option("--encoding", default="utf-8", help="The encoding of the text files read.")
tokenized = click.option("--tokenized", is_flag=True, help="The text is tokenised: only split it at spaces.")
