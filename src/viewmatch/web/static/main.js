// The page. `state/` holds what it knows and does; `parts/` renders that.

import { Answer } from "./parts/answer.js";
import { Dialog } from "./parts/dialog.js";
import { Gallery } from "./parts/gallery.js";
import { Status } from "./parts/status.js";
import { Teach } from "./parts/teach.js";
import { Viewer } from "./parts/viewer.js";
import { dropStrayClicks } from "./pointer.js";
import { followGallery } from "./state/gallery.js";
import { html, render } from "./ui.js";

// By now the token is in a cookie. It must not stay in the address bar, to be copied or bookmarked.
history.replaceState(null, "", location.pathname);

dropStrayClicks();
render(
  html`<main><${Viewer} /><${Teach} /><${Answer} /><${Gallery} /></main><${Status} /><${Dialog} />`,
  document.getElementById("page"),
);
followGallery();
