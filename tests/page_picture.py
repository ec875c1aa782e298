"""Take the manual's screenshot of the web page: `python tests/page_picture.py`.

It lies among the tests because it uses their server and their browser with a fake camera.
"""

import tempfile
from io import BytesIO
from pathlib import Path

from browsing import button, chromium, sees, watched
from PIL import Image
from playwright.sync_api import sync_playwright
from served import Served, jpeg

from viewmatch import Gallery
from viewmatch.demo import tour
from viewmatch.demo.rendering import clutter, paste, render

PICTURE = Path(__file__).parents[1] / "docs" / "images" / "page.png"


def main():
    frame = clutter(640, 480, 3)
    paste(frame, render("mug", 37, size=500), (320, 245))
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        path, camera = Path(folder, "things.gallery"), Path(folder, "camera.mjpeg")
        camera.write_bytes(jpeg(frame))
        with Gallery(path) as gallery:
            for name in tour.TAUGHT:
                for yaw in tour.TAUGHT_YAWS:
                    gallery.teach(render(name, yaw), name, pose={"yaw": yaw})
        options = {"viewport": {"width": 1240, "height": 1060}, "permissions": ["camera"]}
        with (
            Served(path) as server,
            chromium(playwright, camera) as browser,
            watched(browser, server, **options) as tabs,
        ):
            page = tabs.new_page()
            page.goto(server.url)
            button(page, "Start camera").click()
            sees(page, "mug")
            page.mouse.move(0, 0)
            page.wait_for_timeout(1500)  # For the thumbnails, and for the bars to reach their lengths.
            shot = Image.open(BytesIO(page.screenshot()))
    shot.convert("RGB").quantize(256, dither=Image.Dither.NONE).save(PICTURE, optimize=True)


if __name__ == "__main__":
    main()
