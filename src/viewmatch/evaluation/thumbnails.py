"""The small JPEG pictures that the HTML reports embed."""

from io import BytesIO

from PIL import Image

from viewmatch.drawing.palette import PAPER
from viewmatch.media.picture import Picture
from viewmatch.media.transform import shrink, to_image

THUMBNAIL_SIDE = 160


def thumbnail(picture: Picture) -> bytes:
    image = to_image(shrink(picture, THUMBNAIL_SIDE)).convert("RGBA")
    return jpeg(Image.alpha_composite(Image.new("RGBA", image.size, PAPER), image))


def jpeg(image: Image.Image) -> bytes:
    file = BytesIO()
    image.convert("RGB").save(file, "JPEG", quality=82)
    return file.getvalue()
