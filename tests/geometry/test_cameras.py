import gzip

import cv2
import numpy as np
import pytest

from viewmatch import Camera, SourceError, UsageError
from viewmatch.geometry.calibration import parse_calibration, read_camera
from viewmatch.media.picture import Picture

MATRIX = np.array([[600.0, 0, 322.5], [0, 610, 236.25], [0, 0, 1]])
DISTORTION = (-0.28, 0.09, 0.001, -0.002, -0.01, 0.02, 0.01, 0.003, 0.001, -0.001, 0.002, 0.0005)
CALIBRATED = Camera(600, 610, 322.5, 236.25, DISTORTION[:5], (640, 480))
POINTS = np.random.default_rng(0).uniform((-250, -200, 500), (250, 200, 900), (50, 3))
ROS = """image_width: 640
image_height: 480
camera_name: narrow_stereo
camera_matrix:
  rows: 3
  cols: 3
  data: [600.,   0., 322.5,
           0., 610., 236.25,
           0.,   0.,   1.]
distortion_model: plumb_bob
distortion_coefficients:
  rows: 1
  cols: 5
  data: [-0.28, 0.09, 1e-3, -0.002, -0.01]
"""
MESSAGE = """height: 480
width: 640
distortion_model: "plumb_bob"
D: [-0.28, 0.09, 0.001, -0.002, -0.01]
K: [600.0, 0.0, 322.5, 0.0, 610.0, 236.25, 0.0, 0.0, 1.0]
---
"""
KALIBR = """cam0:
  camera_model: pinhole
  distortion_coeffs: [-0.28, 0.09, 0.001, -0.002]
  distortion_model: equidistant
  intrinsics: [600, 610, 322.5, 236.25]
  resolution: [640, 480]
"""


@pytest.mark.parametrize(("count", "fisheye"), [(0, False), (4, False), (5, False), (8, False), (12, False), (4, True)])
def test_a_camera_projects_as_opencv_does_and_finds_the_rays_again(count, fisheye):
    camera, project = Camera(600, 610, 322.5, 236.25, DISTORTION[:count], fisheye=fisheye), cv2.projectPoints
    project = cv2.fisheye.projectPoints if fisheye else project
    expected = project(POINTS[None], np.zeros(3), np.zeros(3), MATRIX, np.array(DISTORTION[:count] or [0.0] * 4))[0]
    assert camera.project(POINTS) == pytest.approx(expected.reshape(-1, 2) + 0.5, abs=1e-6)
    assert camera.rays(camera.project(POINTS)) == pytest.approx(POINTS / POINTS[:, 2:], abs=1e-7)


@pytest.mark.parametrize("form", [0, cv2.FILE_STORAGE_BASE64])
@pytest.mark.parametrize("suffix", ["yml", "xml", "json", "yml.gz"])
def test_the_files_that_opencv_writes_are_read(tmp_path, suffix, form):
    storage = cv2.FileStorage(str(path := tmp_path / f"camera.{suffix}"), cv2.FILE_STORAGE_WRITE | form)
    storage.write("calibration_time", "Mon 10:15:00")
    storage.write("image_width", 640)
    storage.write("image_height", 480)
    storage.write("board_width", 9)
    storage.write("square_size", 25.0)
    storage.writeComment("flags: +fix_aspectRatio")
    storage.write("camera_matrix", MATRIX)
    storage.write("distortion_coefficients", np.array([DISTORTION[:5]]).T)
    storage.release()
    assert read_camera(path) == CALIBRATED


@pytest.mark.parametrize("text", [ROS, MESSAGE, "\ufeff" + ROS.replace("\n", "\r\n"), "%YAML:1.0\n---\n" + ROS])
def test_the_files_that_ros_writes_are_read(tmp_path, text):
    (path := tmp_path / "camera.yaml").write_bytes(text.encode())
    assert read_camera(str(path)) == CALIBRATED


def test_numbers_come_as_text_or_as_they_are():
    assert read_camera("600, 610,322.5,236.25,-0.28") == read_camera([600, 610, 322.5, 236.25, -0.28])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "not YAML"),
        ("<a><b>", "not YAML"),
        ("image_width: 640", "no camera_matrix"),
        (ROS.replace("610.", ".nan"), "finite"),
        (ROS.replace("plumb_bob", "omni"), "distortion_model"),
        (MESSAGE.replace("600.0", "0"), "focal"),
        (MESSAGE.replace("600.0", "1.2").replace("610.0", "1.6"), "normalised"),
        (MESSAGE.replace("D:", "lens_distortion:"), "'lens_distortion' is not read"),
        (MESSAGE.replace("D:", "k1:"), "'k1' is not read"),
        ("frame_size: [640, 480]\n" + MESSAGE, "'frame_size' is not read"),
        ("sensor_roi: [1, 2, 3, 4]\n" + MESSAGE, "'sensor_roi' is not read"),
        ("lens: {crop: [1, 2, 3, 4]}\n" + MESSAGE, "'lens' is not read"),
        ("roi: [1, 2, 3, 4]\n" + MESSAGE, "x_offset"),
        (MESSAGE.replace("height: 480", ""), "one width and one height"),
        ("K: [600, 0, 322, 0, 610, 236, 0, 0, 1]\nD: [0.1, 0, 0, 0]", "fisheye's or a pinhole's"),
        (KALIBR.replace("pinhole", "omni"), "camera_model"),
        (KALIBR + KALIBR.replace("cam0", "cam1"), "several cameras"),
        ("K: [600, 0, 0, 0, 610, 0, 322, 236, 1]", "not of the form"),
    ],
)
def test_a_bad_calibration_is_refused_with_its_cause(tmp_path, text, cause):
    (path := tmp_path / "camera.yaml").write_text(text)
    with pytest.raises(UsageError, match=cause):
        read_camera(path)


@pytest.mark.parametrize(
    "camera", ["600,600,320", "0,600,320,240", "1.1,1.5,0.5,0.5", "absent.yaml", [600, 600, np.nan, 240], 5]
)
def test_bad_numbers_are_refused(camera):
    with pytest.raises(UsageError, match="camera"):
        read_camera(camera)


def test_a_frame_of_the_same_shape_is_scaled_for_and_any_other_refused():
    half = CALIBRATED.for_picture(Picture(np.zeros((240, 320, 3), np.uint8)))
    assert half.project(POINTS) == pytest.approx(CALIBRATED.project(POINTS) / 2)
    assert CALIBRATED.for_picture(Picture(np.zeros((240, 320, 3), np.uint8), scale=2)) == CALIBRATED
    for shape in ((360, 640), (640, 480)):
        with pytest.raises(SourceError, match="another shape than the 640 x 480"):
            CALIBRATED.for_picture(Picture(np.zeros((*shape, 3), np.uint8)))


@pytest.mark.parametrize("data", [ROS.encode("utf-16"), gzip.compress(ROS.encode()), b"# cam\xe9ra\n" + ROS.encode()])
def test_a_calibration_is_read_however_it_was_saved(data):
    assert parse_calibration(data) == CALIBRATED


def test_kalibr_and_the_interactive_calibration_are_read():
    assert parse_calibration(KALIBR.encode()) == Camera(600, 610, 322.5, 236.25, DISTORTION[:4], (640, 480), True)
    fields = {"cameraResolution": "640 480", "cameraMatrix": "<data>600 0 322.5 0 610 236.25 0 0 1</data>"}
    text = "".join(f"<{name}>{value}</{name}>" for name, value in fields.items())
    assert parse_calibration(f"<opencv_storage>{text}</opencv_storage>".encode()).size == (640, 480)


@pytest.mark.parametrize("binning", [0, 1, 2])
def test_a_region_of_the_sensor_shifts_the_picture_and_binning_shrinks_it(binning):
    text = (
        f"binning_x: {binning}\nbinning_y: {binning}\nroi: {{x_offset: 100, y_offset: 40, width: 320, height: 240}}\n"
    )
    camera, shrink = parse_calibration((text + MESSAGE).encode()), max(binning, 1)
    assert camera.size == (320 // shrink, 240 // shrink)
    assert camera.project(POINTS) == pytest.approx((CALIBRATED.project(POINTS) - (100, 40)) / shrink)


def test_numbers_may_be_separated_by_spaces():
    assert read_camera(" 600 610  322.5 236.25 ") == read_camera("600,610,322.5,236.25")
