import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from operator import methodcaller
from pathlib import Path

import pytest
from command_line import DEADLINE
from photo_folder import photo
from threadpoolctl import threadpool_info

from viewmatch.batch import pool, workers


def crowd(gallery, monkeypatch, cores, jobs, callers):
    """Returns how many workers were asked for, and how many tasks ran at once."""
    started, running, most = [], [], [0]

    def task(_):
        running.append(1)
        most.append(len(running))
        time.sleep(0.002)
        return running.pop()

    monkeypatch.setattr(pool, "Workers", lambda path, count, example: started.append(count))
    monkeypatch.setattr(pool, "usable_cores", lambda: cores)
    with closing(pool.Pool(gallery, jobs)) as crowded, ThreadPoolExecutor(callers) as threads:
        list(threads.map(crowded.run, [task] * 3 * pool.LONG_JOB))
    return sum(started), max(most)


def test_tasks_that_come_one_by_one_start_no_worker(gallery, monkeypatch):
    assert crowd(gallery, monkeypatch, cores=4, jobs=4, callers=1) == (0, 1)


@pytest.mark.parametrize(("limit", "processes"), [(9, 1), (8, 0)])
def test_lasting_load_starts_a_worker_for_each_further_core_unless_the_gallery_is_large(
    gallery, monkeypatch, limit, processes
):
    monkeypatch.setattr(pool, "MOST_COPIED_VIEWS", limit)
    assert crowd(gallery, monkeypatch, cores=2, jobs=3, callers=5) == (processes, 3)


def test_a_worker_outlives_a_bad_picture_and_follows_the_gallery_and_the_folder(gallery, monkeypatch):
    Path("signal.py").write_text("open('imported', 'w')")
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "2")
    question, environment = methodcaller("recognize", photo("duck")), dict(os.environ)
    with ThreadPoolExecutor(1) as thread:
        started = thread.submit(workers.Workers, gallery.path, 1, question).result()
    with closing(started):

        def ask(task):
            return started.submit(task).result(DEADLINE)

        assert ask(methodcaller("recognize", b"no picture")) is None
        gallery.teach(photo("duck"), "duck")
        assert ask(question) == gallery.recognize(photo("duck")) and ask(question).label == "duck"
        assert {library["num_threads"] for library in ask(lambda _: threadpool_info())} == {1}
        assert not Path("imported").exists() and os.environ == environment
        monkeypatch.chdir("photos")
        assert ask(methodcaller("recognize", "jar/0.png")).label == "jar"


@pytest.mark.skipif(sys.platform == "win32", reason="it signals a group of processes")
@pytest.mark.parametrize(("moment", "ending"), [("starting", "Ctrl-C"), ("warm", "Ctrl-C"), ("warm", "kill")])
def test_no_worker_outlives_the_program_or_says_a_word(folder, moment, ending):
    code = f"""if True:
        import sys, time
        from viewmatch.batch import pool
        from viewmatch.cli import main

        class Announced(pool.Workers):
            def __init__(self, *arguments):
                super().__init__(*arguments)
                self.warm_ups[0].result() if {moment == "warm"} else time.sleep(0.1)
                print("now", file=sys.stderr)

        pool.Workers, pool.usable_cores, pool.LONG_JOB = Announced, lambda: 2, 5
        sys.exit(main())"""
    call = [sys.executable, "-c", code, "recognize", "things.gallery", *["photos"] * 20_000, "--jobs", "2"]
    with subprocess.Popen(call, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, start_new_session=True) as job:
        assert b"now\n" in job.stderr
        os.killpg(job.pid, signal.SIGINT) if ending == "Ctrl-C" else job.kill()
        said = job.communicate(timeout=DEADLINE)[1]  # This ends once no worker holds the pipe.
    assert (job.returncode, said) == (130 if ending == "Ctrl-C" else -signal.SIGKILL, b"")


def test_a_worker_that_grows_is_kept(gallery, recwarn):
    def grow(_):
        sys.ballast = b"x" * 350_000_000
        time.sleep(1.1)  # loky looks once a second.
        return os.getpid()

    with ThreadPoolExecutor(1) as thread:
        started = thread.submit(workers.Workers, gallery.path, 1, len).result()
    with closing(started):
        grown = started.submit(grow).result(DEADLINE)
        assert started.submit(lambda _: (os.getpid(), sys.flags.safe_path)).result(DEADLINE) == (grown, True)
    assert not [warning for warning in recwarn if "leak" in str(warning.message)]


def test_a_containers_quota_limits_the_cores(monkeypatch):
    monkeypatch.setattr("loky.backend.context._cpu_count_cgroup", lambda cores: 1)
    assert pool.usable_cores() == 1
