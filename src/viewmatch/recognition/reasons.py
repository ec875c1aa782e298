"""Why a candidate was rejected, in words for the user."""

from viewmatch.recognition.decision import Verdict

OUT_OF_RANGE = "its angle or size was not asked for"
UNVERIFIED = "too few edges and keypoints match"

REASONS = {
    "inliers": "too few keypoints match",
    "distinct": "too little of it matches",
    "pattern": "its pattern differs",
    "kept_pattern": "its pattern is missing",
    "closeness": "its pixels differ",
    "copy": "it is no exact copy",
    "rigidity": "it would be too distorted",
    "intricacy": "its outline is too simple to tell by",
    "enclosure": "too little of its outline shows",
    "surface": "its colours differ",
    "hue": "its colours are arranged differently",
    "print": "its print differs",
    "contrast": "it blends into its surroundings",
    "resolution": "it is too small",
    "colour": "its colours differ",
    "lead": "its outline fits no better than by chance",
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
