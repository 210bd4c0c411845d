"""`hybridmt keyphrases`."""

from pathlib import Path

import click

from hybridmt.cli import options


@click.command()
@click.argument("reference", type=click.Path(dir_okay=False, path_type=Path))
@click.option("--lang", required=True, metavar="CODE", help="The reference's language, such as en.")
@options.encoding
def keyphrases(reference: Path, lang: str, encoding: str) -> None:
    """Print the key phrases of a reference file, one on each line.

    In a phrase, .*? stands for any words. Edit the list as you like, and give it to `evaluate --keyphrases`.
    """
    from hybridmt.recipes.keyphrases import keyphrases

    click.echo("\n".join(keyphrases(reference, lang, encoding=encoding)))
