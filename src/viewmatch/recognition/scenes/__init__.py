"""Places: the whole frame is the view.

- Extract: log brightness becomes orientation channels, each gradient weighed against those around it. Patches of them
  become binary codes, whitened by the frame's own statistics. Keypoints are found after local contrast is evened out.
  A fisheye's border, black bars and transparent pixels are left out.
- Propose: a coarse layout finds the closest views. If the confidence stays low, keypoints propose homographies.
- Verify: patches count if they are mutual nearest neighbours, stand out from their runner-up, and move like those
  around them.
- Decide: the probability rises with these, and falls with what other places and the frame's own mirror image score, so
  more is asked in a building of like corridors. States of one standpoint are then told apart as zones are, by the spot
  in which they differ.
- Pose: least squares finds the mixture of neighbours whose shifts and zooms from the query cancel. Where none does, as
  on a walk, they are weighted by likeness.
"""

from viewmatch.recognition.scenes.matcher import Scenes

__all__ = ["Scenes"]
