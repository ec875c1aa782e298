"""What `evaluate` returns."""

import os
from contextlib import closing
from pathlib import Path

from viewmatch.batch.drawing_files import drawing_name, encode_drawing
from viewmatch.batch.output_folder import OutputFolder
from viewmatch.batch.questions import DRAWN_SIDE
from viewmatch.evaluation.boxes import draw_mistakes
from viewmatch.evaluation.metrics import Metrics
from viewmatch.media.reading import read_picture


class Evaluation(Metrics):
    """The figures of an evaluation, which can also be written as a page."""

    def write_report(self, path: str | os.PathLike[str], *, force: bool = False) -> None:
        """One HTML page that needs no other file and no network. Only `force` overwrites a file."""
        from viewmatch.evaluation.report import write_report  # Matplotlib is slow to import.

        write_report(self, path, force)

    def write_drawings(self, folder: str | os.PathLike[str], *, force: bool = False) -> list[Path]:
        """Draw each picture in which `locate` missed a box or gave a false one. Returns the paths of the drawings."""
        written = []
        with closing(OutputFolder(Path(folder), force, (Path(frame.name) for frame in self.located))) as output:
            for frame in self.located:
                if frame.item and (frame.missed or frame.false):
                    picture = read_picture(frame.item.path, side=DRAWN_SIDE)
                    image = draw_mistakes(picture, frame.missed, frame.false, DRAWN_SIDE)
                    written.append(
                        output.write(frame.item, None, encode_drawing(image, drawing_name(frame.item, None)))
                    )
        return written
