"""Everything that a set of output folders holds."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from aru.output.folder import OutputFolder
from aru.report.clock import DAY_S, day_axis, wall_s
from aru.report.effort import Account
from aru.report.reading import FolderReader, identity_of
from aru.report.records import Finding, Notes, Station
from aru.report.stations import folder_names


@dataclass(frozen=True)
class Season:
    findings: list[Finding]
    accounts: dict[Station, Account]
    # The columns of the charts, which can also show unverified times.
    days: list[int | None]
    verified_days: list[int]
    notes: Notes


def read_season(folders: Sequence[OutputFolder]) -> Season:
    findings: list[Finding] = []
    accounts: defaultdict[Station, Account] = defaultdict(Account)
    notes = Notes()
    groups = _grouped_copies(folders)
    for copies, name in zip(groups, folder_names([copies[0].path for copies in groups]), strict=True):
        for later in copies[1:]:
            notes.add("Later copies of a folder, whose repeated rows count once", later.path)
        reader = FolderReader(copies, name, len(groups) == 1, notes)
        findings += reader.findings()
        for stretch in reader.stretches():
            accounts[stretch.station].add_stretch(stretch)
    for finding in findings:
        accounts[finding.station].add_finding(finding)
    days = {(wall_s(each.time) // DAY_S, each.is_unverified) for each in findings if each.time}
    verified = {day for day, is_unverified in days if not is_unverified}
    for account in accounts.values():
        verified.update(account.heard_s_by_day(), account.lost_s_by_day)
    axis = day_axis(verified | {day for day, _ in days})
    return Season(findings, dict(sorted(accounts.items())), axis, sorted(verified), notes)


def _grouped_copies(folders: Sequence[OutputFolder]) -> list[list[OutputFolder]]:
    """A drive that is copied at each visit, and put back, repeats its earlier rows in each copy."""
    groups = defaultdict(list)
    for folder in folders:
        groups[identity_of(folder) or folder.path].append(folder)
    return [sorted(copies, key=lambda each: each.detections.stat().st_size) for copies in groups.values()]
