"""Every target for speed and size, as a ratio within one run: `python -m benchmarks [PART...]`."""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import cv2
from threadpoolctl import threadpool_limits

from benchmarks import (
    catalogue,
    inspection,
    interfaces,
    learned,
    locating,
    many_meshes,
    metric_poses,
    neon,
    places,
    scale,
    solids,
    speed,
    starting,
    templates,
    tracking,
    zones,
)
from benchmarks.staging import Stage

PARTS = {
    "encoding": speed.encoding,
    "photographs": speed.photographed,
    "frames": speed.frames_located,
    "templates": templates.matching,
    "recognizing": speed.recognizing,
    "locating": speed.locating,
    "finding": locating.finding,
    "tracking": tracking.speed,
    "places": places.places,
    "zones": zones.zones,
    "service": zones.service,
    "drawn-poses": metric_poses.drawn,
    "real-poses": metric_poses.real,
    "mesh-costs": metric_poses.costs,
    "pose-costs": metric_poses.pose_costs,
    "solids": solids.solids,
    "many-meshes": many_meshes.many_meshes,
    "learned": learned.learned,
    "inspection": inspection.inspection,
    "one-frame": speed.one_frame,
    "two-cores": speed.two_cores,
    "serving": speed.served,
    "interfaces": interfaces.table,
    "scale": scale.growing,
    "catalogue": catalogue.among_many,
    "starting": starting.starting,
    "neon": neon.vectorised,
}

AVX2 = {
    "NUMBA_CPU_NAME": "haswell",
    "NUMBA_CPU_FEATURES": "",
    "NPY_DISABLE_CPU_FEATURES": "X86_V4 AVX512_ICL AVX512_SPR",
    "OPENBLAS_CORETYPE": "Haswell",
    "FAISS_OPT_LEVEL": "avx2",
    "OPENCV_CPU_DISABLE": "AVX512-SKX,AVX512-CLX",
    "OPENCV_IPP": "avx2",
    "ATEN_CPU_CAPABILITY": "avx2",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
    "ONEDNN_MAX_CPU_ISA": "AVX2",
}
"""What keeps each library, the peers' too, from AVX-512. They read it as they are imported."""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(PARTS))
    parser.add_argument("--data", type=Path, default=Path("../shared/data"), help="the folder of public data")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--avx2", action="store_true", help="use no wider instructions than those")
    options = parser.parse_args()
    if options.avx2 and not AVX2.items() <= os.environ.items():
        sys.exit(subprocess.call([sys.executable, "-m", "benchmarks", *sys.argv[1:]], env=os.environ | AVX2))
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
