"""`viewmatch evaluate`: measuring how well a gallery does."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from viewmatch.cli import options
from viewmatch.cli.output import complain, counted, print_json, print_line, print_table, printable, progress_bar, say
from viewmatch.cli.output_files import check_output
from viewmatch.errors import UsageError, ViewmatchError
from viewmatch.recognition.methods import DEFAULT_METHOD

if TYPE_CHECKING:
    from viewmatch.evaluation import Evaluation

LISTED_MISTAKES = 10


def evaluate(
    gallery: options.GalleryArgument,
    sources: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="SOURCE",
            help="Labelled folders, manifests or COCO files. Include pictures of untaught things.",
        ),
    ] = None,
    label_level: options.LabelLevelOption = None,
    label_from_name: options.LabelFromNameOption = False,
    as_json: options.JsonOption = False,
    report: Annotated[
        Path | None,
        typer.Option("--report", metavar="OUT.html", help="Write an HTML report with plots and every mistake."),
    ] = None,
    draw: Annotated[
        Path | None, typer.Option("--draw", metavar="FOLDER", help="Draw the boxes that locate missed or got wrong.")
    ] = None,
    tolerate: Annotated[
        float | None,
        typer.Option(
            "--tolerate",
            parser=options.parse_probability,
            metavar="SHARE",
            help="Suggest a threshold for this share of wrong answers (default 0.02).",
        ),
    ] = None,
    force: options.ForceOption = False,
    camera: options.CameraOption = None,
    min_confidence: options.MinConfidenceOption = None,
    tolerance: options.ToleranceOption = 1.0,
    method: options.MethodsOption = DEFAULT_METHOD,
    measure: options.MeasureOption = None,
    features: options.FeaturesOption = None,
    channels: options.ChannelsOption = None,
    filters: options.FiltersOption = None,
    bins: options.BinsOption = None,
    normalization: options.NormalizationOption = None,
    scales: options.ScalesOption = None,
    rotations: options.RotationsOption = None,
) -> None:
    """Measure a gallery's accuracy on labelled pictures or, without any, by leaving out each view in turn.

    Examples:
      viewmatch evaluate things.gallery
      viewmatch evaluate things.gallery photos.csv --report report.html
      viewmatch evaluate things.gallery photos.csv --method robust,learned
    """
    from viewmatch import evaluation
    from viewmatch.evaluation.inspection import marks_defects
    from viewmatch.evaluation.summary import caveats, side_by_side
    from viewmatch.gallery import Gallery

    names = list(dict.fromkeys(name.strip() for name in method.split(",")))
    settings = measure, features, channels, filters, bins, normalization, scales, rotations
    if report is not None:
        if len(names) > 1:
            raise UsageError("a report is about one method; name only one, or leave out --report")
        check_output(report, "report", (".html", ".htm"), force, [gallery, *(sources or [])])
    if draw is not None and len(names) > 1:
        raise UsageError("the drawings are of one method; name only one, or leave out --draw")
    chosen = [options.chosen_method(name, *settings) for name in names]
    if sources and marks_defects(sources):
        unread = {"--draw": draw, "--tolerate": tolerate, "--camera": camera, "--min-confidence": min_confidence}
        if given := [flag for flag, value in unread.items() if value is not None]:
            raise UsageError(f"a manifest with a column `defect` scores inspection, which does not take {given[0]}")
        _evaluate_inspection(gallery, sources, names, tolerance, as_json, report, force)
        return
    if tolerance != 1:
        raise UsageError("--tolerance is for a manifest with a column `defect`")
    with Gallery(gallery, create=False) as opened, progress_bar() as bar:
        task = bar.add_task("evaluating", total=None)
        found = [
            evaluation.evaluate(
                opened,
                sources or None,
                method=one,
                min_confidence=min_confidence,
                label_level=label_level,
                label_from_name=label_from_name,
                tolerate=tolerate,
                camera=camera,
                progress=lambda: bar.advance(task),
            )
            for one in chosen
        ]
    failures = dict.fromkeys(failure for one in found for failure in one.failures)
    for name, message in failures:
        complain(f"{name}: {message}")
    if as_json:
        for one in found:
            print_json(one.to_json())
    elif len(found) > 1:
        print_table(["", *names], side_by_side(found))
    else:
        _print_summary(found[0])
    for note in dict.fromkeys(note for one in found for note in caveats(one)):
        say(note)
    if report is not None:
        found[0].write_report(report, force=force)
        say(f"The report is in {report}.")
    if draw is not None and not found[0].located:
        raise ViewmatchError("there is nothing to draw: that needs pictures with boxes, and a method that locates")
    if draw is not None:
        say(f"Wrote {counted(len(found[0].write_drawings(draw, force=force)), 'picture')} to {draw}.")
    if failures:
        raise typer.Exit(1)
    if not found[0].outcomes:
        raise ViewmatchError("nothing could be tested; teach more views, or give labelled pictures")


def _print_summary(found: "Evaluation") -> None:
    from viewmatch.evaluation.summary import figures, listed
    from viewmatch.evaluation.thresholds import advice_text

    rows = figures(found)
    width = max((len(row.name) for row in rows), default=0)
    for name, value, meaning in rows:
        print_line(printable(f"{name:{width}}  {value:>8}  {meaning}"))
    if pairs := [f"{label} with {other} ({count})" for label, other, count in found.confusions]:
        print_line(printable(f"most confused: {listed(pairs, 3)}"))
    if weak := [row.label for row in found.labels if row.needs_views]:
        print_line(printable(f"need more views: {listed(weak)}"))
    if found.advice:
        print_line(advice_text(found.advice))


def _evaluate_inspection(
    gallery: Path,
    sources: list[str],
    methods: list[str],
    tolerance: float,
    as_json: bool,
    report: Path | None,
    force: bool,
) -> None:
    """Score inspection instead of recognition, because a manifest has a column `defect`."""
    from viewmatch.evaluation.inspection import evaluate_inspection
    from viewmatch.gallery import Gallery

    with Gallery(gallery, create=False) as opened, progress_bar() as bar:
        advance = partial(bar.advance, bar.add_task("evaluating", total=None))
        found = [
            evaluate_inspection(opened, sources, tolerance=tolerance, method=name, progress=advance) for name in methods
        ]
    for name, message in found[0].failures:
        complain(f"{name}: {message}")
    for one in found:
        if as_json:
            print_json(one.to_json())
            continue
        if len(found) > 1:
            print_line(f"method {one.method}")
        for name, value, meaning in one.figures():
            print_line(f"{name:12}  {value:>8}  {meaning}")
        for title, parts in (("missed", one.misses), ("false alarm", one.alarms)):
            for part in parts[:LISTED_MISTAKES]:
                print_line(printable(f"{title}: {part.name} ({part.inspection.shown_deviation or 'no part'})"))
            if len(parts) > LISTED_MISTAKES:
                print_line(f"{title}: {len(parts) - LISTED_MISTAKES:,} more, which --report and --json list")
    if report is not None:
        found[0].write_report(report, force=force)
        say(f"The report is in {report}.")
    if found[0].failures:
        raise typer.Exit(1)
