"""Everything that a set of output folders holds."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from aru.report.clock import DAY_S, day_axis, wall_s
from aru.report.effort import Account
from aru.report.reading import Reader
from aru.report.records import Finding, Notes, Station
from aru.results.folder import OutputFolder


@dataclass(frozen=True)
class Season:
    findings: list[Finding]
    accounts: dict[Station, Account]
    # The columns of the charts, which can also show unverified times.
    days: list[int | None]
    verified_days: list[int]
    notes: Notes


def read_season(folders: Sequence[OutputFolder]) -> Season:
    accounts: defaultdict[Station, Account] = defaultdict(Account)
    notes = Notes()
    reader = Reader(folders, notes)
    for stretch in reader.read():
        accounts[stretch.station].add_stretch(stretch)
    findings = reader.findings
    for finding in findings:
        accounts[finding.station].add_finding(finding)
    days = {(wall_s(each.time) // DAY_S, each.is_unverified) for each in findings if each.time}
    verified = {day for day, is_unverified in days if not is_unverified}
    for account in accounts.values():
        verified.update(account.heard_s_by_day(), account.lost_s_by_day)
    axis = day_axis(verified | {day for day, _ in days})
    return Season(findings, dict(sorted(accounts.items())), axis, sorted(verified), notes)
