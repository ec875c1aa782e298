"""Every target for speed and size, as a ratio within one run: `python -m benchmarks [PART...]`."""

import argparse
import tempfile
from pathlib import Path

import cv2
from threadpoolctl import threadpool_limits

from benchmarks import learned, locating, metric_poses, places, scale, solids, speed, templates
from benchmarks.staging import Stage

PARTS = {
    "encoding": speed.encoding,
    "photographs": speed.photographed,
    "templates": templates.matching,
    "recognizing": speed.recognizing,
    "locating": speed.locating,
    "finding": locating.finding,
    "places": places.places,
    "zones": places.zones,
    "drawn-poses": metric_poses.drawn,
    "real-poses": metric_poses.real,
    "mesh-costs": metric_poses.costs,
    "solids": solids.solids,
    "learned": learned.learned,
    "two-cores": speed.two_cores,
    "serving": speed.served,
    "scale": scale.growing,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(PARTS))
    parser.add_argument("--data", type=Path, default=Path("../shared/data"), help="the folder of public data")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"there is no part {unknown.pop()!r}")
    if not (options.data / "coil-100").is_dir():
        parser.error(f"{options.data} does not hold the public data; docs/performance.md says what is needed")
    cv2.setNumThreads(1)
    with threadpool_limits(1):
        for name in options.parts or PARTS:
            with tempfile.TemporaryDirectory() as folder:
                for figure in PARTS[name](Stage(options.data, options.seed), Path(folder)):
                    print(figure, flush=True)


if __name__ == "__main__":
    main()
