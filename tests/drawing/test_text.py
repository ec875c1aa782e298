import numpy as np
import pytest
from PIL import Image, ImageFont

from viewmatch.drawing import text
from viewmatch.drawing.text import draw_text, text_width


def drawn(words, **options):
    image = Image.new("RGB", (200, 30))
    draw_text(image, (0, 0), words, 16, (255, 255, 255), **options)
    return np.asarray(image)


@pytest.mark.parametrize(
    "pair", ["ab", "жф", "杯瓶", "컵병", "कख", "กข", "بت", "🍎🦊", "\U00100000\U00100001", "\x1b\udcff"]
)
def test_two_letters_of_any_script_look_different(pair):
    first, second = map(drawn, pair)
    assert first.any() and second.any()
    assert not np.array_equal(first, second)


def test_a_system_font_draws_what_the_bundled_one_lacks():
    if not any("CJK" in path for path in text._system_fonts()):
        pytest.skip("no CJK font is installed")
    assert text_width("杯", 16) == pytest.approx(16, abs=2)


def test_a_word_is_shaped_as_a_whole():
    font = ImageFont.truetype(text._bundled_font(), 16)
    assert text_width("كوب قهوة", 16) == pytest.approx(font.getlength("كوب قهوة"), abs=2)


def test_a_long_line_is_cut_to_its_room():
    ink = drawn("long " * 40, max_width=100)
    assert ink[:, 80:101].any() and not ink[:, 101:].any()
