"""An evaluation as one page of HTML, with its pictures and plots inside it, and no script."""

import os
from collections.abc import Iterator, Sequence

from viewmatch.evaluation.boxes import ScoredFrame
from viewmatch.evaluation.markup import Html, card, encoded, folded, image, page, table, tag
from viewmatch.evaluation.metrics import GOOD_ACCURACY, LabelFigures, Metrics, reliability
from viewmatch.evaluation.outcomes import MISTAKES, Outcome
from viewmatch.evaluation.plots import reliability_plot, roc_plot
from viewmatch.evaluation.summary import caveats, figures, listed, percent
from viewmatch.evaluation.thresholds import Threshold, advice_text
from viewmatch.media.writing import write_file

SVG = "image/svg+xml"
MISTAKE_TITLES = {
    "wrong": "Given another label",
    "false accept": "Untaught things that were given a label",
    "unknown": "Taught things left unknown",
}


def write_report(evaluation: Metrics, path: str | os.PathLike[str], force: bool) -> None:
    write_file(path, encoded(report_page(evaluation)), force)


def report_page(evaluation: Metrics) -> str:
    tiles = (
        tag("div.tile", tag("h3", name), tag("strong", value), tag("p", text))
        for name, value, text in figures(evaluation)
    )
    body = tag(
        "body",
        _header(evaluation),
        tag("div.tiles", *tiles),
        *(tag("p.caveat", note) for note in caveats(evaluation)),
        tag("div.columns", *_plots(evaluation)),
        tag(
            "div.columns", _weak_labels(evaluation), tag("div.stack", _confusions(evaluation), *_thresholds(evaluation))
        ),
        *_mistakes(evaluation),
    )
    return page(f"{evaluation.gallery}: evaluation", body)


def _header(evaluation: Metrics) -> Html:
    views = sum(info.views for info in evaluation.taught)
    settings = [f"{name} {value}" for name, value in evaluation.settings.items() if isinstance(value, str)]
    facts = [f"labels {len(evaluation.taught):,}", f"views {views:,}", f"method {evaluation.method_name}", *settings]
    how = (
        "Each view was left out in turn, with its near-duplicates and neighbouring video frames. It was then asked "
        'again with its whole label left out, so that the right answer was "unknown".'
        if evaluation.is_leave_one_out
        else 'Tested on labelled pictures. For one without a taught label, the right answer is "unknown".'
    )
    chips = tag("ul.facts", *(tag("li", fact) for fact in facts))
    return tag("header", tag("p.brand", "viewmatch evaluation"), tag("h1", evaluation.gallery), chips, tag("p", how))


def _plots(evaluation: Metrics) -> Iterator[Html]:
    if evaluation.roc:
        text = "Every pair of a picture and a label, as the threshold on its score falls. Higher is better."
        yield card("ROC curve", text, image(roc_plot(evaluation.roc), "The ROC curve", SVG))
    else:
        yield card("ROC curve", "There is no curve without known pictures, and a second label or an untaught thing.")
    if bins := reliability(evaluation.outcomes):
        text = "A calibrated confidence lies on the dashed line. Above each point is its number of pictures."
        yield card("Reliability", text, image(reliability_plot(bins), "The reliability plot", SVG))
    else:
        yield card("Reliability", "No answer had a confidence. The published methods give none.")


def _weak_labels(evaluation: Metrics) -> Html:
    title = "Labels that need more views"
    weak = [row for row in evaluation.labels if row.needs_views]
    if not weak:
        return card(title, f"None: every tested label was recognised at least {GOOD_ACCURACY:.0%} of the time.")

    def cells(row: LabelFigures) -> list[object]:
        if not row.tested:
            return [row.label, row.views, "too few to test"]
        return [
            row.label,
            row.views,
            tag("span", f"{row.right} of {row.tested}", tag("meter", value=f"{row.right / row.tested:.3f}")),
        ]

    text = f"Recognised less than {GOOD_ACCURACY:.0%} of the time. Teach views like their mistakes below."
    return card(title, text, *folded(weak, lambda rows: table(("label", "views", "right"), map(cells, rows))))


def _confusions(evaluation: Metrics) -> Html:
    title = "Most confused pairs"
    if not evaluation.confusions:
        return card(title, "None: no known picture was closest to another label.")
    pairs = folded(evaluation.confusions, lambda rows: table(("label", "closest to", "pictures"), rows), 6)
    return card(title, "Known pictures whose closest label was another one, accepted or not.", *pairs)


def _thresholds(evaluation: Metrics) -> Iterator[Html]:
    def cells(row: Threshold) -> list[object]:
        style = "b" if row.threshold == evaluation.min_confidence else "span"
        return [tag(style, text) for text in (f"{row.threshold:g}", *map(percent, row[1:]))]

    if evaluation.advice:
        rows = table(("threshold", "accuracy", "wrong", "false accepts"), map(cells, evaluation.thresholds))
        text = f"What --min-confidence would give. The one in use is bold. {advice_text(evaluation.advice)}"
        yield card("Other thresholds", text, rows)


def _mistakes(evaluation: Metrics) -> Iterator[Html]:
    def pairs(outcomes: Sequence[Outcome]) -> Html:
        return tag("div.mistakes", *(_mistake(outcome, evaluation.thumbnails) for outcome in outcomes))

    for verdict in MISTAKES:
        if outcomes := [outcome for outcome in evaluation.outcomes if outcome.verdict == verdict]:
            outcomes.sort(key=lambda outcome: -(outcome.confidence or 0))
            text = "On the left the picture, on the right the taught view that came closest."
            yield card(f"{MISTAKE_TITLES[verdict]} ({len(outcomes):,})", text, *folded(outcomes, pairs))
    if frames := [frame for frame in evaluation.located if frame.drawing]:
        text = "Yellow boxes were missed. Red ones are false, or overlap the true box by less than half."
        drawings = folded(frames, lambda rows: tag("div.frames", *map(_frame, rows)), 6)
        yield card(f"Pictures with a wrong or missing box ({len(frames):,})", text, *drawings)
    if failures := evaluation.failures:
        unread = folded(failures, lambda rows: tag("ul", *(tag("li", f"{name}: {text}") for name, text in rows)))
        yield card(f"Could not be read ({len(failures):,})", "These count in none of the figures.", *unread)


def _mistake(outcome: Outcome, thumbnails: dict[int, bytes]) -> Html:
    sides = [_side(outcome.thumbnail or b"", outcome.label or "untaught")]
    note = "no candidate"
    if closest := outcome.closest:
        sure = "" if outcome.confidence is None else f", confidence {outcome.confidence:.2f}"
        sides.append(_side(thumbnails[closest.view], closest.label))
        note = f"closest: view {closest.view}{sure}"
    return tag("article", *sides, tag("p.source", tag("bdi", outcome.name), title=outcome.name), tag("p", note))


def _side(thumbnail: bytes, label: str) -> Html:
    return tag("figure", image(thumbnail, label), tag("figcaption", label, dir="auto"))


def _frame(frame: ScoredFrame) -> Html:
    missed = f"missed: {listed([truth.label for truth in frame.missed])}" if frame.missed else ""
    source = tag("p.source", tag("bdi", frame.name), title=frame.name)
    return tag("div", image(frame.drawing or b"", frame.name), source, tag("p", missed))
