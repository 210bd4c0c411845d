"""The `hybridmt` command. Commands import what they need when they run, so that `--help` is instant."""

import atexit
import gc
import os
import sys

import click

from hybridmt.cli.align import align
from hybridmt.cli.cache import cache
from hybridmt.cli.combine import combine
from hybridmt.cli.compare import compare
from hybridmt.cli.coverage import coverage
from hybridmt.cli.doctor import doctor
from hybridmt.cli.evaluate import evaluate, suites
from hybridmt.cli.filter import filter_command
from hybridmt.cli.glossary import glossary
from hybridmt.cli.keyphrases import keyphrases
from hybridmt.cli.lm import lm
from hybridmt.cli.moses import moses
from hybridmt.cli.nmt import nmt
from hybridmt.cli.run import examples, run
from hybridmt.cli.select import select
from hybridmt.cli.serve import serve
from hybridmt.cli.smt import smt
from hybridmt.cli.smt_exchange import export_command, import_command
from hybridmt.cli.split import split
from hybridmt.cli.translate import translate
from hybridmt.runtime.disk import NO_ROOM, full_disk_error
from hybridmt.runtime.errors import UserError
from hybridmt.runtime.progress import report_to_stderr


class _Program(click.Group):
    def invoke(self, ctx: click.Context) -> object:
        """Turn a user's mistake into one line and a non-zero exit."""
        try:
            return super().invoke(ctx)
        except click.exceptions.NoArgsIsHelpError:
            raise
        except click.UsageError as error:
            command = (error.ctx or ctx).command_path
            raise click.UsageError(f"{error.format_message()} See `{command} --help`.") from error
        except UserError as error:
            raise click.ClickException(str(error)) from error
        except KeyboardInterrupt:
            click.echo("\nInterrupted. Finished steps are kept.", err=True)
            ctx.exit(130)
        except BrokenPipeError:
            # The reader has all it wants. Python would complain when it flushes stdout at exit.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            return None
        except OSError as error:
            if error.errno in NO_ROOM:
                raise click.ClickException(str(full_disk_error(error.filename or "the output"))) from error
            place = f"{error.filename}: " if error.filename else ""
            raise click.ClickException(f"{place}{error.strerror or error}.") from error


@click.group(cls=_Program, context_settings={"help_option_names": ["-h", "--help"], "show_default": True})
@click.version_option(package_name="hybridmt")
@click.option("-q", "--quiet", is_flag=True, help="Log warnings only, and show no progress bars.")
def main(quiet: bool) -> None:
    """Build, tune and compare machine translation systems from your own data."""
    sys.stdout.reconfigure(encoding="utf-8", newline="\n")  # type: ignore[union-attr]
    report_to_stderr(quiet=quiet)
    # Searching numba's many objects for cycles, at import and again at exit, is a third of a short run.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)


smt.add_command(import_command)
smt.add_command(export_command)
for command in (
    align,
    cache,
    combine,
    compare,
    coverage,
    doctor,
    evaluate,
    examples,
    filter_command,
    glossary,
    keyphrases,
    lm,
    moses,
    nmt,
    run,
    select,
    serve,
    smt,
    split,
    suites,
    translate,
):
    main.add_command(command)
