import numpy as np
import pytest

from viewmatch.archive import inverted_file, verifier
from viewmatch.archive.description import frames_of, kinds_of, pack
from viewmatch.archive.inverted_file import InvertedFile
from viewmatch.archive.query import OWN, KeypointPool
from viewmatch.features.keypoints import HASHED_BITS, Keypoints


def keypoints(random, count):
    axes = random.uniform(1, 30, count) * np.exp(2j * np.pi * random.random(count))
    frames = np.column_stack([random.uniform(0, 512, (count, 2)), axes.real, axes.imag]).astype(np.float32)
    codes, kinds = (
        random.integers(2**64, size=(count, 4), dtype=np.uint64),
        random.integers(3, size=count, dtype=np.uint8),
    )
    return Keypoints(frames, codes, kinds, random.random((count, HASHED_BITS), np.float32))


def noisy(random, found):
    noise = np.bitwise_and.reduce(random.integers(2**64, size=(3, *found.codes.shape), dtype=np.uint64))
    return found._replace(codes=found.codes ^ noise)


def test_a_packed_keypoint_keeps_its_frame():
    found = keypoints(np.random.default_rng(0), 500)
    packed = pack(found)["frame"]
    errors = frames_of(packed) - found.frames
    assert abs(errors[:, :2]).max() <= 0.5 and (kinds_of(packed) == found.kinds).all()
    assert (np.hypot(*errors[:, 2:].T) < 0.07 * np.hypot(*found.frames[:, 2:].T)).all()


def test_correspondences_are_those_of_numpy():
    random = np.random.default_rng(1)
    pool = KeypointPool({OWN: (known := keypoints(random, 150))})
    seen = noisy(random, known.take(random.integers(150, size=200)))
    codes = seen.codes[:, :2].copy()
    distances = np.bitwise_count(codes[:, :, None] ^ pool.codes).sum(axis=1).astype(int)
    distances[seen.kinds[:, None] != np.sort(known.kinds)] = 128
    nearest, least = distances.argmin(axis=1), distances.min(axis=1)
    rows = np.flatnonzero((least < 20) & (least <= distances.min(axis=0)[nearest] + 2))
    found = verifier._correspond(codes, seen.kinds, pool.codes, pool.starts, np.zeros(150, np.int64), 20, 2)
    assert 50 < len(rows) < 200 and found.tolist() == [rows.tolist(), nearest[rows].tolist(), least[rows].tolist()]


@pytest.mark.parametrize("count", [1, inverted_file.SEGMENT, inverted_file.SEGMENT + 7])
def test_votes_are_those_of_numpy_in_every_segment(count):
    random = np.random.default_rng(count)
    every = keypoints(random, 20 * count)
    records = pack(every)
    lists = InvertedFile((part.tobytes() for part in records.reshape(count, 20)), records.nbytes)
    query = noisy(random, every.take(np.r_[0:20, -20:0]))
    probes, excluded = lists._probes(query), np.zeros(count, np.bool_)
    homes = every.kinds.astype(int) << HASHED_BITS | every.codes[:, 0].astype(int) & inverted_file.MASK
    distances = np.bitwise_count(query.codes[:, None, :2] ^ records["code"]).sum(axis=2)
    near = np.argwhere((distances < inverted_file.FARTHEST) & np.array([np.isin(homes, row) for row in probes]))
    codes = query.codes[:, :2].copy()
    rows, pictures, frames, _ = inverted_file._vote(codes, probes, lists._starts, lists._codes, lists._frames, excluded)
    assert len(near) > 3 and np.c_[rows, pictures].tolist() == (near // (1, 20)).tolist()
    assert (frames == records["frame"][near[:, 1]]).all()
    assert not lists.support(query, ~excluded).any()
