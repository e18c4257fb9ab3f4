"""`aru audit`."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, echo

from aru.cli.display import with_progress
from aru.cli.messages import say, showing_notices
from aru.cli.new_file import check_new_plot
from aru.errors import AruError
from aru.survey.audit.folder import AuditFolder, open_audit
from aru.survey.audit.printing import advice, audit_as_json, audit_as_text, draw_audit
from aru.text import one_line

# More than this would take over ten hours to mark.
_MAX_CLIPS = 10_000
_DRAWING, _ESTIMATING = "First, draw seconds to listen to", "Then, estimate from your marks"


def command(
    folder: Annotated[Path, Argument(metavar="DIR", help="Give an output folder of aru-detect.")],
    clips: Annotated[
        int | None,
        Option(
            metavar="N",
            help="Draw this many more seconds to listen to, such as 200.",
            rich_help_panel=_DRAWING,
        ),
    ] = None,
    marks: Annotated[
        Path | None,
        Option(
            metavar="FILE",
            help="Read your marks from this table, which has the columns id and hasbird.",
            rich_help_panel=_ESTIMATING,
        ),
    ] = None,
    sources: Annotated[
        list[Path] | None,
        Option(
            metavar="DIR",
            help="Look here for recordings that have moved. Repeat it for several folders.",
            rich_help_panel=_DRAWING,
        ),
    ] = None,
    recall: Annotated[
        float,
        Option(
            metavar="X",
            help="Find the threshold whose clips hold this share of the seconds with birds, or the target.",
            rich_help_panel=_ESTIMATING,
        ),
    ] = 0.9,
    json: Annotated[
        bool, Option("--json", help="Print JSON instead of text.", rich_help_panel=_ESTIMATING)
    ] = False,
    plot: Annotated[
        Path | None,
        Option(
            metavar="FILE",
            help="Draw the plot in this new PNG, SVG or PDF file.",
            show_default="DIR/audit.png",
            rich_help_panel=_ESTIMATING,
        ),
    ] = None,
    run: Annotated[
        int | None,
        Option(
            metavar="N",
            help="Audit the model that this run of aru-detect used.",
            show_default="the latest run",
            rich_help_panel="For both steps",
        ),
    ] = None,
    seed: Annotated[
        int | None,
        Option(
            min=0,
            metavar="N",
            help="Give the same number to make the same random draw.",
            rich_help_panel=_DRAWING,
        ),
    ] = None,
) -> None:
    """Estimate how much bird sound, or of a model's target, each threshold misses.

    First draw random seconds with --clips. Then listen to them and mark them in `aru report`, and give the
    saved marks as --marks.
    """
    if clips is not None and (marks or json or plot):
        raise AruError("--clips draws windows to mark. Give --marks, --json or --plot once they are marked.")
    if clips is not None and not 0 < clips <= _MAX_CLIPS:
        raise AruError(f"--clips is {clips}. Give 1 to {_MAX_CLIPS:,}, such as 200.")
    if not 0 < recall <= 1:
        raise AruError(f"--recall is {recall:g}. Give a share above 0 and up to 1, such as 0.9.")
    if marks and not marks.is_file():
        raise AruError(f"There is no table {marks}. Give the file that the report's Save marks wrote.")
    if plot:
        check_new_plot(plot)
    with showing_notices(), open_audit(folder, run) as audited:
        if clips:
            return _draw(audited, clips, sources or [], seed)
        if marks:
            audited.take_marks(marks)
        audit = audited.estimate()
    if json:
        echo(audit_as_json(audit))
        for line in advice(audit, recall):
            say(line)
    else:
        echo(audit_as_text(audit, recall))
    draw_audit(audit, plot := plot or audited.plot)
    say(f"Drew the plot in {plot}")
    if audited.training_table.exists():
        say(
            f"To train on these marks, give aru train {audited.training_table}"
            + " and the model as --from" * bool(audit.target)
        )


def _draw(audited: AuditFolder, count: int, sources: list[Path], seed: int | None) -> None:

    def progress(recordings: Sequence[str]) -> Iterable[str]:
        return with_progress(recordings, "Cutting")

    if not (drawn := audited.draw(count, sources, seed, progress)):
        raise AruError("No window is left to draw: each is drawn already, muted, or without its sound.")
    echo(f"Drew {len(drawn):,} windows of 1 s{', which is all that were left' * (len(drawn) < count)}.")
    echo(f"Windows to mark: {one_line(str(audited.listing))}")
    say("Mark them in `aru report`, or add a hasbird column to that table. Then give the marks as --marks.")
    if audited.target:
        say(f"Mark only whether you hear {one_line(audited.target)}. That is 1 in hasbird; all else is 0.")
