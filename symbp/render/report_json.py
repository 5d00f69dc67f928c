"""A check's report for programs."""

import json
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any, get_args

from symbp.render.report_story import plain, tidy
from symbp.results import FileReport, Place, Step, Verdict, exit_status


def json_report(reports: Sequence[FileReport]) -> str:
    """One object. It is all ASCII, so it survives any console."""
    return (
        json.dumps({"files": list(map(file_json, reports)), "status": exit_status(reports)}, indent=2) + "\n"
    )


def file_json(report: FileReport) -> dict[str, Any]:
    counts = report.counts
    return {
        "path": report.path,
        "error": report.error,
        "assumptions": list(map(str, report.assumptions)),
        "remarks": [{**_at(r.place), "message": plain(r.message)} for r in report.remarks],
        "slips": [{**_at(s.place), "message": plain(s.message), "repair": s.repair} for s in report.slips],
        "steps": list(map(_step, report.steps)),
        "skipped": report.skipped,
        "counts": {verdict: counts[verdict] for verdict in get_args(Verdict)},
    }


def _at(place: Place | None) -> dict[str, int | str | None]:
    return {key: getattr(place, key, None) for key in ("line", "column", "cell", "path")}


def _step(step: Step) -> dict[str, Any]:
    return {
        **_at(step.place),
        "tag": step.tag,
        "row": step.row,
        "verdict": step.verdict,
        "left": step.left.source,
        "right": step.right.source,
        "condition": step.condition or None,
        "kind": step.kind or None,
        "reason": plain(step.reason),
        "advice": plain(step.advice) or None,
        "suggestion": step.suggestion and tidy(step.suggestion),
        "counterexample": step.counterexample and asdict(step.counterexample),
        "rests_on": list(map(str, step.rests_on)),
        "chain": step.chain,
        "follows": step.follows,
        "cancels": step.cancels,
        "end_right": step.end_right,
    }
