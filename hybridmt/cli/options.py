"""Options that several commands share."""

import click

pair = click.option("--pair", required=True, metavar="SRC-TGT", help="The languages, such as de-en.")
threads = click.option("--threads", type=click.IntRange(min=1), help="Cores to use.  [default: all]")
seed = click.option("--seed", type=click.IntRange(min=0), default=1, help="Fixes every random choice.")
encoding = click.option("--encoding", default="utf-8", help="The encoding of the text files read.")
tokenized = click.option("--tokenized", is_flag=True, help="The text is tokenised: only split it at spaces.")
