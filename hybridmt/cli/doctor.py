"""`hybridmt doctor`."""

import json
from typing import Any

import click

from hybridmt.cli.moses import installation_options

_COLOURS = {"ok": "green", "absent": "yellow", "fault": "red"}


@click.command()
@installation_options
@click.option("--json", "as_json", is_flag=True, help="Print JSON in place of the list.")
def doctor(as_json: bool, **installation: Any) -> None:
    """Check this machine: cores, memory, disk, GPU, extras, the container engine and Moses' programs.

    The exit code is 1 if there is a fault. What is optional and absent is none.
    """
    from hybridmt.recipes.doctor import examine

    findings = examine(**installation)
    faults = sum(finding.is_fault for finding in findings)
    if as_json:
        click.echo(json.dumps([finding._asdict() for finding in findings], indent=1))
    else:
        width = max(len(finding.subject) for finding in findings) + 2
        for subject, state, text, remedy in findings:
            click.echo(f"{click.style(f'{state:<8}', _COLOURS[state])}{subject:<{width}}{text}")
            if remedy:
                click.echo(" " * (8 + width) + remedy)
        click.echo(f"\n{faults or 'No'} fault{'s' * (faults != 1)}.")
    click.get_current_context().exit(1 if faults else 0)
