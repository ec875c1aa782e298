import socket
from fractions import Fraction
from itertools import pairwise

import av
import numpy as np
import pytest
from video_files import PLAYLISTS, distance, pan, played, texture, write_video

from viewmatch.errors import SourceError
from viewmatch.media import cicp, video
from viewmatch.media.upright import Upright
from viewmatch.media.video import count_frames, read_video

COUNT = 60
FRAMES = pan(COUNT)
REORDERED = {"g": "12", "bf": "2"}
OPEN_GROUPS = {"x264-params": "keyint=12:open-gop=1:bframes=3:b-adapt=0:scenecut=0"}
KINDS = {
    "reordered.mp4": {"options": REORDERED},
    "open-groups.mp4": {"options": OPEN_GROUPS},
    "refreshing.mp4": {"options": {"x264-params": "keyint=12:intra-refresh=1:bframes=0"}},
    "fragments.mp4": {"options": REORDERED, "container_options": {"movflags": "frag_keyframe+empty_moov"}},
    "uneven.mp4": {"options": REORDERED, "times": np.cumsum([0] + [20, 90, 33] * 20).tolist()},
    "hevc.mov": {"codec": "libx265", "options": {"x265-params": "keyint=12:log-level=none:pools=none"}},
    "open-groups.mkv": {"options": OPEN_GROUPS},
    "vp9.webm": {"codec": "libvpx-vp9", "options": {"g": "12", "cpu-used": "8"}},
    "open-groups.ts": {"options": OPEN_GROUPS},
    "mpeg2.mpg": {"codec": "mpeg2video", "options": REORDERED},
    "reordered.avi": {"options": OPEN_GROUPS},
    "mpeg4.avi": {"codec": "mpeg4", "options": {"g": "12"}},
    "jpeg.avi": {"codec": "mjpeg"},
    "flash.flv": {"options": REORDERED},
    "windows.wmv": {"codec": "wmv2", "options": {"g": "12"}},
    "bare.h264": {"options": REORDERED},
}


def plain(frames):
    return [(frame.index, frame.time, frame.picture.pixels.tobytes()) for frame in frames]


def assert_stretches_equal_a_full_read(path, plain=plain):
    whole = plain(read_video(path))
    for length in (5, 12, 31):
        starts = [*range(0, count_frames(path), length), None]
        pieces = [frame for start, stop in pairwise(starts) for frame in read_video(path, start=start, stop=stop)]
        assert plain(pieces) == whole
    return whole


@pytest.mark.parametrize("name", KINDS)
def test_stretches_give_the_frames_numbers_and_times_of_a_full_read(tmp_path, name):
    path = write_video(tmp_path / name, FRAMES, **KINDS[name])
    numbers, times, pixels = zip(*assert_stretches_equal_a_full_read(path), strict=True)
    assert count_frames(path) == COUNT
    assert numbers == tuple(range(COUNT))
    assert times == pytest.approx(np.divide(KINDS[name].get("times", range(0, 40 * COUNT, 40))[:COUNT], 1000))
    assert list(pixels) == [expected.tobytes() for _, expected in played(path)]


@pytest.mark.parametrize("name", ["open-groups.mp4", "open-groups.mkv", "open-groups.ts", "mpeg4.avi", "vp9.webm"])
def test_a_late_stretch_does_not_decode_what_lies_before_its_keyframe(tmp_path, monkeypatch, name):
    path = write_video(tmp_path / name, FRAMES, **KINDS[name])
    packets, decode = [], video.decode
    monkeypatch.setattr(video, "decode", lambda codec, packet: packets.append(packet) or decode(codec, packet))
    assert [frame.index for frame in read_video(path, start=50, stop=53)] == [50, 51, 52]
    assert len(packets) < 20


def test_a_recording_that_begins_between_keyframes_counts_from_its_first_picture(tmp_path):
    path = write_video(tmp_path / "late.ts", FRAMES, options=OPEN_GROUPS)
    with av.open(path) as container:
        cut = [packet.pos for packet in container.demux()][5]
    content = path.read_bytes()
    path.write_bytes(content[: 3 * 188] + content[cut:])
    assert [index for index, _, _ in assert_stretches_equal_a_full_read(path)] == list(range(COUNT - 12))


def test_joined_recordings_whose_clocks_start_anew_are_numbered_through(tmp_path):
    parts = [write_video(tmp_path / "part.ts", pan(30, seed=seed), options=REORDERED).read_bytes() for seed in (1, 2)]
    (path := tmp_path / "joined.ts").write_bytes(b"".join(parts))
    assert [index for index, _, _ in assert_stretches_equal_a_full_read(path)] == list(range(60))


def test_frames_beyond_a_damaged_spot_keep_their_numbers_and_the_loss_is_reported(tmp_path, caplog):
    path = write_video(tmp_path / "damaged.mp4", FRAMES, options=REORDERED)
    before = plain(read_video(path))
    with av.open(path) as container:
        lost = [(packet.pos, packet.size) for packet in container.demux()][15:18]
    content = bytearray(path.read_bytes())
    for start, size in lost:
        content[start : start + size] = b"\xff" * size
    path.write_bytes(content)
    # The decoder patches the damaged frames with whatever it decoded before, so their pixels may differ.
    after = assert_stretches_equal_a_full_read(
        path, lambda frames: [frame[:2] if 12 <= frame[0] < 24 else frame for frame in plain(frames)]
    )
    assert len(after) < COUNT
    assert after[-30:] == before[-30:]
    assert "damaged" in caplog.text


@pytest.mark.parametrize("name", ["cut.mp4", "cut.mkv", "cut.avi"])
@pytest.mark.parametrize("share", [0.6, 0.83])
def test_a_truncated_file_gives_its_frames_and_then_says_so(tmp_path, name, share):
    index_first = {"movflags": "faststart"} if name.endswith("mp4") else {}
    path = write_video(tmp_path / name, FRAMES, options={"g": "12", "bf": "0"}, container_options=index_first)
    path.write_bytes(path.read_bytes()[: int(path.stat().st_size * share)])
    frames = []
    with pytest.raises(SourceError, match="the file ends before the video does"):
        frames.extend(read_video(path))
    assert 10 < len(frames) < COUNT
    assert plain(read_video(path, start=3, stop=9)) == plain(frames[3:9])
    with pytest.raises(SourceError, match="the file ends before the video does"):
        list(read_video(path, start=9, stop=count_frames(path)))


def test_what_is_no_video_is_refused_by_cause(tmp_path):
    whole = write_video(tmp_path / "whole.mp4", FRAMES).read_bytes()
    for content in (b"", b"some words", whole[: len(whole) // 2]):
        (tmp_path / "bad.mp4").write_bytes(content)
        for read in (count_frames, lambda path: list(read_video(path))):
            with pytest.raises(SourceError, match="not a video, or ends before"):
                read(tmp_path / "bad.mp4")
    with pytest.raises(SourceError, match="No such file"):
        list(read_video(tmp_path / "missing.mp4"))
    with av.open(tmp_path / "sound.mp4", "w") as container:
        silence = av.AudioFrame.from_ndarray(np.zeros((1, 4096), np.float32), "fltp", "mono")
        silence.sample_rate = 8000
        container.mux(container.add_stream("aac", rate=8000).encode(silence))
    with pytest.raises(SourceError, match="no video in it"):
        list(read_video(tmp_path / "sound.mp4"))


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("quarters", range(4))
def test_a_turned_or_mirrored_video_is_upright(tmp_path, quarters, mirrored):
    stored = texture(96, 64)
    path = write_video(
        tmp_path / "phone.mp4",
        [stored] * 2,
        options={"qp": "1"},
        prepare=lambda stream: stream.set_display_rotation(90 * quarters, hflip=mirrored),
    )
    expected = np.rot90(played(path)[0][1], quarters)
    for frame in read_video(path):
        assert frame.picture.pixels.flags.c_contiguous
        assert distance(frame.picture.pixels, expected[:, ::-1] if mirrored else expected) < 1


@pytest.mark.parametrize("degrees", [1, 89, 91, -88, 179.5])
def test_a_turn_that_is_a_little_off_counts_as_a_quarter_turn(tmp_path, degrees):
    path = write_video(tmp_path / "a.mp4", FRAMES[:1], prepare=lambda stream: stream.set_display_rotation(degrees))
    assert distance(next(read_video(path)).picture.pixels, np.rot90(played(path)[0][1], round(degrees / 90))) < 1


def test_any_other_turn_is_refused_by_its_angle(tmp_path):
    path = write_video(tmp_path / "a.mp4", FRAMES[:1], prepare=lambda stream: stream.set_display_rotation(30.2))
    with pytest.raises(SourceError, match="turned by 30°"):
        next(read_video(path))


@pytest.mark.parametrize("code", range(1, 18))
def test_any_colour_matrix_is_converted_or_refused_by_name(tmp_path, code):
    path = write_video(tmp_path / "a.mp4", [np.full((32, 32, 3), 120, np.uint8)])
    with av.open(path) as container:
        frame, upright = next(container.decode(video=0)), Upright(container.streams.video[0])
    frame.colorspace = code
    if code in (1, 2, 3, 4, 5, 6, 7, 9):
        assert distance(upright(frame).pixels, 120) < 2
    else:
        with pytest.raises(SourceError, match="its colours are coded in"):
            upright(frame)


def test_a_ycgco_video_is_refused_by_name(tmp_path):
    path = write_video(tmp_path / "a.mp4", FRAMES[:2], options={"x264-params": "colormatrix=YCgCo"})
    with pytest.raises(SourceError, match="YCgCo"):
        next(read_video(path))


@pytest.mark.parametrize("name", ["list.mp4", "list.ts", "list.m3u8"])
@pytest.mark.parametrize("kind", PLAYLISTS)
def test_a_video_file_opens_no_other_file(tmp_path, kind, name):
    write_video(tmp_path / "other.ts", FRAMES[:5])
    (tmp_path / name).write_text(PLAYLISTS[kind])
    for read in (count_frames, lambda path: next(read_video(path))):
        with pytest.raises(SourceError, match="not a video"):
            read(tmp_path / name)


def test_a_video_file_opens_no_address(tmp_path):
    with socket.socket(type=socket.SOCK_DGRAM) as own:
        own.bind(("127.0.0.1", 0))
        session = f"v=0\nc=IN IP4 127.0.0.1\nm=video {own.getsockname()[1]} RTP/AVP 96\na=rtpmap:96 H264/90000\n"
        (tmp_path / "session.mp4").write_text(session)
        with pytest.raises(SourceError, match="playlist of other files is not followed"):
            next(read_video(tmp_path / "session.mp4"))


def test_a_title_that_is_not_utf_8_does_no_harm(tmp_path):
    def titled(stream):
        stream.container.metadata["title"] = stream.metadata["title"] = "cafe noir"

    path = write_video(tmp_path / "a.mkv", FRAMES[:3], prepare=titled)
    assert path.read_bytes().count(b"cafe noir") == 2
    path.write_bytes(path.read_bytes().replace(b"cafe noir", b"caf\xe9 noir"))
    assert len(list(read_video(path))) == 3


def test_a_real_phone_clip_is_upright(data):
    path = data / "videos" / "iphone_rotated.mov"
    assert distance(next(read_video(path)).picture.pixels, np.rot90(played(path)[0][1], -1)) < 1
    assert len(assert_stretches_equal_a_full_read(path)) == count_frames(path)


@pytest.mark.parametrize(("rotation", "shape"), [(0, (64, 128, 3)), (90, (128, 64, 3))])
def test_wide_pixels_become_square(tmp_path, rotation, shape):
    def widen(stream):
        stream.codec_context.sample_aspect_ratio = Fraction(4, 3)
        stream.set_display_rotation(rotation)

    assert next(read_video(write_video(tmp_path / "wide.mp4", FRAMES[:2], prepare=widen))).picture.pixels.shape == shape


def test_hdr_video_has_the_colours_of_an_ordinary_picture(tmp_path):
    colour = np.array([200, 120, 60])
    # ITU-R BT.2408: ordinary white is 203 of HLG's 1,000 nits. Then the wider primaries, and HLG's curve.
    light = (
        0.203 * np.array([[0.627, 0.329, 0.043], [0.069, 0.92, 0.011], [0.016, 0.088, 0.896]]) @ (colour / 255) ** 2.4
    )
    scene = light * (light @ [0.2627, 0.678, 0.0593]) ** (-1 / 6)
    signal = np.where(scene <= 1 / 12, np.sqrt(3 * scene), 0.1788 * np.log(abs(12 * scene - 0.2847)) + 0.5599)

    def as_a_phone_does(stream):
        stream.codec_context.pix_fmt = "yuv420p10le"
        stream.codec_context.color_trc, stream.codec_context.color_primaries = 18, 9
        stream.set_display_rotation(-90)

    path = write_video(tmp_path / "hlg.mov", [np.full((32, 64, 3), 255 * signal, np.uint8)], prepare=as_a_phone_does)
    assert distance(next(read_video(path)).picture.pixels, colour) < 8 < 16 < distance(played(path)[0][1], colour)


def test_hdr_clips_of_any_size_share_one_colour_table(tmp_path):
    def hlg(stream):
        stream.codec_context.color_trc, stream.codec_context.color_primaries = 18, 9

    cicp._table.cache_clear()
    for width in (32, 48, 64):
        assert len(list(read_video(write_video(tmp_path / "a.mov", [texture(width, 32)] * 2, prepare=hlg)))) == 2
    assert cicp._table.cache_info()[:2] == (5, 1)


def test_a_name_with_a_colon_is_a_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_video("cam:12:30 ü.mp4", FRAMES[:3])
    assert len(list(read_video("cam:12:30 ü.mp4"))) == 3
