"""The answers of `locate` in COCO's formats."""

import json
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from viewmatch.batch.answer import Answer
from viewmatch.errors import UsageError
from viewmatch.media.coco import CocoFile
from viewmatch.media.reading import picture_size


class CocoResults:
    """Collects detections. Given the ground-truth file, it writes COCO's list of results, with the ids of that file.

    Without one there are no ids to refer to, so it writes a whole COCO file, whose categories are `labels` and whose
    pictures are named relative to `folder`.
    """

    def __init__(self, truth: str | os.PathLike[str] | None, labels: Iterable[str], folder: Path) -> None:
        self._truth, self._folder = None if truth is None else CocoFile(Path(truth)), folder
        names = self._truth.categories if self._truth else dict(enumerate(labels, 1))
        self._categories = {name: number for number, name in names.items()}
        self._images: list[dict[str, Any]] = []
        self._results: list[dict[str, Any]] = []
        self.unlisted: set[str] = set()
        """Labels that were found but left out, since they are no category."""

    def add(self, answer: Answer) -> None:
        if answer.detections is None:
            return
        if answer.frame is not None:
            raise UsageError(f"a COCO file lists pictures, and {answer.source} is a video; use --json")
        image = self._truth.image_id(answer.source) if self._truth else self._new_image(answer.source)
        zoom = self._truth.zoom(answer.source) if self._truth else 1
        for found in answer.detections:
            if (category := self._categories.get(found.label)) is None:
                self.unlisted.add(found.label)
                continue
            box = [round(float(number) / zoom, 2) for number in found.box]
            score = round(float(found.confidence), 6)
            self._results.append({"image_id": image, "category_id": category, "bbox": box, "score": score})

    def content(self) -> bytes:
        if self._truth:
            return json.dumps(self._results).encode()
        annotations = [
            row | {"id": number, "area": round(row["bbox"][2] * row["bbox"][3], 2), "iscrowd": 0}
            for number, row in enumerate(self._results, 1)
        ]
        categories = [{"id": number, "name": name} for name, number in self._categories.items()]
        whole = {"info": {}, "images": self._images, "categories": categories, "annotations": annotations}
        return json.dumps(whole).encode()

    def _new_image(self, source: str) -> int:
        width, height = picture_size(source)
        name = Path(os.path.relpath(source, self._folder)).as_posix()
        self._images.append({"id": len(self._images) + 1, "file_name": name, "width": width, "height": height})
        return len(self._images)
