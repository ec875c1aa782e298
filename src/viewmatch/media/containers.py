"""Opening files, streams and devices with FFmpeg, restricted to formats that open nothing else."""

from collections.abc import Mapping
from typing import Any

import av
from av.container import InputContainer

from viewmatch.errors import SourceError

# FFmpeg goes by the content and not by the name, and some of its formats are lists of other files or addresses to open:
# concat, hls, dash, sdp and more. These hold all their data themselves.
SELF_CONTAINED = (
    "mov,matroska,avi,asf,flv,live_flv,ogg,mpeg,mpegts,mxf,nut,rm,swf,wtv,ivf,dv,gxf,cine,ser,dhav,ifv,mxg,hxvs,"
    "h261,h263,h264,hevc,vvc,av1,obu,m4v,mpegvideo,vc1,dirac,dnxhd,apv,mjpeg,mpjpeg,yuv4mpegpipe,"
    "gif,apng,webp_anim,image2,jpeg_pipe,png_pipe,bmp_pipe,ppm_pipe,pgm_pipe,tiff_pipe,webp_pipe,"
    "aac,ac3,eac3,mp3,wav,flac,webvtt"
)

# PyAV 18 would refuse a file for a title that is not UTF-8. Later ones accept it, and no longer have the argument.
_ANY_METADATA: dict[str, Any] = {"metadata_errors": "replace"} if av.__version__.startswith("18.") else {}


def open_container(
    url: str,
    format: str | None = None,
    options: Mapping[str, str] | None = None,
    *,
    also: str = "",
    timeout: tuple[float, float] | None = None,
) -> InputContainer:
    """Open a device of the given `format`, or else content in a self-contained format or one of those in `also`."""
    allowed = {"format_whitelist": format or f"{SELF_CONTAINED},{also}".rstrip(",")}
    try:
        return av.open(url, "r", format, {**(options or {}), **allowed}, timeout=timeout, **_ANY_METADATA)
    except av.ArgumentError:
        if format:
            raise
        raise SourceError("it is not a video in a known format; a playlist of other files is not followed") from None
