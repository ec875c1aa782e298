import threading

import pytest

from viewmatch import Gallery, UsageError, using_cores
from viewmatch.cores import spread
from viewmatch.demo import tour


def test_answers_are_the_same_on_several_cores_as_on_one(tmp_path):
    scene, _ = tour.cluttered_scene()
    with Gallery(tmp_path / "gallery") as gallery:
        list(tour.teach_objects(gallery))
        with using_cores(3):
            helped = gallery.locate(scene), gallery.recognize(scene[:280, :270])
        assert len(helped[0]) >= 4
        assert helped == (gallery.locate(scene), gallery.recognize(scene[:280, :270]))


def test_items_are_worked_on_at_once_and_come_back_in_order():
    meeting = threading.Barrier(2, timeout=30)

    def doubled(number):
        meeting.wait()
        return 2 * number

    with using_cores(2):
        assert spread(doubled, [1, 2, 3, 4]) == [2, 4, 6, 8]


def test_work_that_spreads_work_does_not_wait_for_itself():
    with using_cores(2):
        assert spread(lambda row: spread(lambda column: row * column, range(3)), range(9))[4] == [0, 4, 8]


def test_a_helper_s_error_reaches_the_caller():
    caller, meeting = threading.current_thread(), threading.Barrier(2, timeout=30)

    def fail_elsewhere(_):
        meeting.wait()
        if threading.current_thread() is not caller:
            raise KeyError("from the helper")

    with using_cores(2), pytest.raises(KeyError, match="from the helper"):
        spread(fail_elsewhere, [1, 2])


def test_outside_the_block_no_other_thread_works():
    with using_cores(2):
        pass
    assert set(spread(lambda _: threading.current_thread(), range(50))) == {threading.current_thread()}


@pytest.mark.parametrize("count", [0, -1, 1.5])
def test_a_count_that_is_no_number_of_cores_is_refused(count):
    with pytest.raises(UsageError, match="cores"), using_cores(count):
        pass
