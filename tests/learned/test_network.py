import cv2
import numpy as np
import pytest
from scipy.special import erf, softmax

from viewmatch.demo.rendering import clutter, paste, render
from viewmatch.features.dinov2.network import DEVIATION, MEAN, Network, network
from viewmatch.features.dinov2.weights import read_weights
from viewmatch.media.picture import Picture
from viewmatch.recognition.extraction import Features
from viewmatch.recognition.learned.correspondences import DISPLACEMENT, REACH, correspond, nearest_both_ways
from viewmatch.recognition.learned.extraction import WORDS, Dinov2


def plain_network(weights, pixels):
    """The published model in NumPy. OpenCV's bicubic kernel is PyTorch's."""

    def linear(x, name):
        return x @ weights[f"{name}.weight"].reshape(-1, x.shape[-1]).T + weights[f"{name}.bias"]

    def norm(x, name):
        x = (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + 1e-6)
        return x * weights[f"{name}.weight"] + weights[f"{name}.bias"]

    rows, columns = len(pixels) // 14, pixels.shape[1] // 14
    patches = ((pixels - MEAN) / DEVIATION).reshape(rows, 14, columns, 14, 3).transpose(0, 2, 4, 1, 3)
    (positions,) = weights["embeddings.position_embeddings"]
    planes = positions[1:].T.reshape(-1, 37, 37)
    grid = np.array([cv2.resize(plane, (columns, rows), interpolation=cv2.INTER_CUBIC).ravel() for plane in planes]).T
    x = linear(patches.reshape(rows * columns, -1), "embeddings.patch_embeddings.projection") + grid
    x = np.vstack([weights["embeddings.cls_token"][0] + positions[0], x])
    for layer in (f"encoder.layer.{n}" for n in range(12)):
        q, k, v = (
            linear(norm(x, f"{layer}.norm1"), f"{layer}.attention.attention.{part}").reshape(-1, 6, 64).swapaxes(0, 1)
            for part in ("query", "key", "value")
        )
        attended = (softmax(q @ k.swapaxes(1, 2) / 8, axis=-1) @ v).swapaxes(0, 1).reshape(len(x), -1)
        x = x + linear(attended, f"{layer}.attention.output.dense") * weights[f"{layer}.layer_scale1.lambda1"]
        hidden = linear(norm(x, f"{layer}.norm2"), f"{layer}.mlp.fc1")
        hidden = hidden * (1 + erf(hidden / 2**0.5)) / 2
        x = x + linear(hidden, f"{layer}.mlp.fc2") * weights[f"{layer}.layer_scale2.lambda1"]
    return norm(x, "layernorm")


def scene(x, seed):
    frame = clutter(224, 168, seed)
    return frame, paste(frame, render("duck", 0, size=96), (x, 84))


def test_the_graph_is_the_published_model_and_eight_bits_stay_close_to_it():
    weights, pixels = read_weights(), scene(112, 0)[0]
    expected = plain_network(weights, pixels)
    assert np.vstack(Network(weights, quantized=False)(pixels, 12, 16)) == pytest.approx(expected, abs=5e-3)
    found = np.vstack(network()(pixels, 12, 16))
    cosines = (found * expected).sum(1) / np.linalg.norm(found, axis=1) / np.linalg.norm(expected, axis=1)
    assert cosines[0] > 0.95 and cosines.mean() > 0.95


def test_the_nearest_codes_are_those_of_a_full_table():
    first, second = (np.random.default_rng(n).integers(0, 2**64, (WORDS, n), np.uint64) for n in (37, 50))
    table = np.bitwise_count(first[:, :, None] ^ second[:, None]).sum(axis=0)
    expected = table.argmin(1), table.min(1), table.argmin(0), table.min(0)
    assert all(map(np.array_equal, nearest_both_ways(first, second), expected))


def test_support_counts_the_neighbours_that_moved_alike():
    seen, taught = (Dinov2()(Features(Picture(scene(x, x)[0]))).patches for x in (90, 130))
    pairs, back = correspond(seen, taught), correspond(taught, seen).nearest
    mutual = back[pairs.nearest] == np.arange(len(pairs.nearest))
    near, alike = (
        np.linalg.norm(points[:, None] - points, axis=-1) < limit
        for points, limit in ((seen.places, REACH), (seen.places - taught.places[pairs.nearest], DISPLACEMENT))
    )
    counts = mutual * ((near & alike) @ mutual.astype(int) - 1)
    assert counts.max() > 10
    assert pairs.support == pytest.approx(np.sqrt(counts) * pairs.cosines**4, rel=1e-4)


def test_the_foreground_is_the_thing_and_not_the_clutter():
    frame, (left, top, width, height) = scene(130, 1)
    patches = Dinov2()(Features(Picture(frame))).patches
    inside = (abs(patches.places * (224, 168) - (left + width / 2, top + height / 2)) < (width / 2, height / 2)).all(1)
    assert patches.foreground[inside].sum() > 2 * inside.mean()


@pytest.mark.parametrize("shape", [(1, 1), (8, 3000), (3000, 8)])
def test_a_blank_picture_of_any_shape_has_about_as_many_patches(shape):
    token, patches = Dinov2()(Features(Picture(np.zeros((*shape, 3), np.uint8))))
    assert patches.rows * patches.columns == 256
    assert np.linalg.norm(token) == pytest.approx(1, abs=1e-4) == patches.foreground.sum()
