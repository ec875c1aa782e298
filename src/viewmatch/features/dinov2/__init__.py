"""DINOv2-small (Oquab et al. 2023), a pretrained vision transformer. It needs the extra `learned`."""

import os

# Both libraries read these when they are imported. ONNX Runtime would store an id of the device and report to its
# makers, and Hugging Face's client would tell what else is installed and running.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
