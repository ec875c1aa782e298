"""Why a candidate was rejected, in words for the user."""

from viewmatch.recognition.decision import Verdict

OUT_OF_RANGE = "its angle or size was not asked for"
UNVERIFIED = "too few edges and keypoints match"

REASONS = {
    "inliers": "too few keypoints match",
    "agreement": "its pattern differs",
    "distinct": "too little of it matches",
    "copy": "it is no exact copy",
    "contour": "its outline fits poorly",
    "print": "its print differs",
    "contrast": "it blends into its surroundings",
    "resolution": "it is too small",
    "colour": "its colours differ",
    "lead": "chance fits elsewhere are as good",
    "consistency": "a detail differs",
    "light": "only its colours have changed",
    "margin": "{rival} fits about as well",
    "spot": "{rival} fits about as well",
}
"""By the term of the decision that falls short."""


def reason_for(term: str, verdict: Verdict) -> str:
    rivals = list(verdict.shares)[1:]
    if not rivals and "{rival}" in REASONS[term]:
        return REASONS["distinct"]
    return REASONS[term].format(rival=rivals[0] if rivals else "")
