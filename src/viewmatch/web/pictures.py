"""Pictures as answers: previews of uploads, taught views and explanations."""

from io import BytesIO

from fastapi.responses import Response
from PIL import Image

from viewmatch.batch.answer import Answer
from viewmatch.batch.questions import EXPLAINED_SIDE, Recognition
from viewmatch.drawing.defects import draw_defects
from viewmatch.drawing.explain import explain
from viewmatch.gallery import Gallery
from viewmatch.media.reading import read_picture
from viewmatch.media.transform import clean_box, shrink, to_image
from viewmatch.recognition.methods import make_method
from viewmatch.web.forms import ExplainOptions, InspectOptions

PREVIEW_SIDE = 1280


def png(image: Image.Image) -> Response:
    file = BytesIO()
    image.save(file, "PNG", compress_level=1)
    return Response(file.getvalue(), media_type="image/png")


def preview(data: bytes) -> Response:
    picture = read_picture(data, side=PREVIEW_SIDE)
    image = to_image(shrink(picture, PREVIEW_SIDE))
    if picture.mask is None:
        file = BytesIO()
        image.save(file, "JPEG", quality=88)
        response = Response(file.getvalue(), media_type="image/jpeg")
    else:
        response = png(image)
    sides = zip(picture.origin, picture.pixels.shape[1::-1], strict=True)
    response.headers["picture-size"] = ",".join(str(round(start + picture.scale * side)) for start, side in sides)
    return response


def explanation(gallery: Gallery, data: bytes, options: ExplainOptions) -> Response:
    method = make_method(options.method, measure=options.measure)
    question = Recognition(method, options.top, options.min_confidence, drawn=True)
    box = clean_box(options.region()) if options.box else None
    answer = question.ask(gallery, data, box, Answer("", None))
    # Zones are drawn only for the whole picture. A box asks about the object in it.
    if (match := answer.match) and match.candidates and (box or not match.zones):
        query, taught = read_picture(data, box=box, side=EXPLAINED_SIDE), gallery.picture(match.candidates[0].view)
        return png(explain(query, taught, match, narrow=options.narrow))
    return png(question.draw(gallery, data, box, answer))


def defects(gallery: Gallery, data: bytes, options: InspectOptions) -> Response:
    found = gallery.inspect(data, **options.for_inspect())
    whole = shrink(read_picture(data, side=PREVIEW_SIDE), PREVIEW_SIDE)
    return png(draw_defects(whole.pixels, found, whole.scale))
