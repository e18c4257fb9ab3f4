"""The report's folder and its page."""

from collections.abc import Mapping
from pathlib import Path

import jinja2

from aru.errors import AruError
from aru.report.effort import storage_bytes
from aru.report.payload import payload
from aru.report.previews import SETTINGS, Preview
from aru.report.season import Season
from aru.results import disk
from aru.survey.clock import day_text
from aru.text import one_line

_MARKER = ".aru-report"


def prepare(out: Path) -> None:
    """Make the folder, or check that what it holds is an earlier report."""
    if out.exists() and not (out / _MARKER).exists() and (out.is_file() or any(out.iterdir())):
        raise AruError(f"{out} exists, and is not a report. Choose another --out folder.")
    out.mkdir(parents=True, exist_ok=True)
    (out / _MARKER).touch()


def write_page(season: Season, previews: Mapping[str, Preview], out: Path) -> Path:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("aru.report", "page"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    environment.filters.update(
        duration=_duration, size=_size, day=day_text, count="{:,}".format, line=one_line
    )
    accounts = season.accounts.values()
    silences = season.silences()
    page = environment.get_template("index.html.jinja").render(
        season=season,
        silences=silences,
        quiet_first=sorted(silences, key=lambda station: not silences[station]),
        fullest_day_s=max((s for account in accounts for s in account.heard_s_by_day.values()), default=0),
        storage_bytes=storage_bytes(accounts),
        without_clip=sum(not detection.clip for detection in season.detections),
        top_khz=SETTINGS.rate_hz // 2_000,
        payload=payload(season, previews, out),
    )
    disk.replace_text(out / "index.html", page)
    return out / "index.html"


def _duration(seconds: float) -> str:
    if seconds < 120:
        return f"{seconds:.0f} s"
    if seconds < 7_200:
        return f"{seconds / 60:.0f} min"
    return f"{seconds / 3_600:,.1f} h".replace(".0 ", " ")


def _size(size_bytes: float) -> str:
    units = ((1e12, "TB"), (1e9, "GB"), (1e6, "MB"))
    scale, unit = next((unit for unit in units if size_bytes >= unit[0]), (1e3, "kB"))
    return f"{size_bytes / scale:.1f} {unit}"
