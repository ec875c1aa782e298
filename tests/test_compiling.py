import json
import logging
import os
import signal
import subprocess
import sys
from io import StringIO
from pathlib import Path

import psutil
import pytest
from rich.console import Console

from viewmatch.cli import output
from viewmatch.cli.compile import showing_compilation
from viewmatch.compiling import plan
from viewmatch.compiling.expectation import FIRST_ANSWER, expecting
from viewmatch.compiling.parallel import Backlog

# Like many a user's script, it has no `__main__` guard. Its plan is the six smallest kernels of the first answer.
SCRIPT = """
import logging, sys
from viewmatch.compiling import parallel, plan

print("started", flush=True)
logging.basicConfig(level=logging.INFO, format="%(message)s")
wanted = [each for each, jobs in plan.read_plan().items() if "first_answer" in jobs][-6:]
planned = dict.fromkeys(wanted, frozenset({{"job"}}))
plan.read_plan = lambda: planned
parallel.usable_cores = lambda: 2
{change}
for each in wanted:
    each.kernel().compile(each.signature())
print(sum(sum(each.kernel().stats.cache_misses.values()) for each in wanted), "compiled here")
"""


def started(folder, change=""):
    (folder / "script.py").write_text(SCRIPT.format(change=change))
    environment = os.environ | {"NUMBA_CACHE_DIR": str(folder / "cache")}
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen([sys.executable, "script.py"], cwd=folder, env=environment, **pipes)


def test_the_plan_lists_the_kernels_that_the_jobs_call():
    program = "import json, kernel_plan; print(json.dumps([[*k, *v] for k, v in kernel_plan.recorded().items()]))"
    rows = json.loads(subprocess.check_output([sys.executable, "-c", program], cwd=Path(__file__).parent))
    recorded = {(name, arguments): FIRST_ANSWER in jobs for name, arguments, *jobs in rows}
    planned = {tuple(each): FIRST_ANSWER in jobs for each, jobs in plan.read_plan().items()}
    assert planned == recorded, "run `python tests/kernel_plan.py`"


def test_only_the_kernels_that_are_sure_to_be_called_are_compiled_ahead(monkeypatch):
    jobs = {"shared": {"a", "b"}, "of a": {"a"}, "of b": {"b"}, "of c": {"c"}}
    monkeypatch.setattr(plan, "read_plan", lambda: jobs)
    assert plan.needed_with("shared") == ["shared"]
    assert plan.needed_with("of a") == ["shared", "of a"]
    assert plan.needed_with("unplanned") == []
    with expecting("b"):
        assert plan.needed_with("shared") == ["shared", "of b"]
        assert plan.needed_with("of c") == ["of c"]


def test_a_worker_takes_from_the_package_of_another_only_when_nothing_else_is_left():
    backlog = Backlog(plan.Specialisation(name, "[]") for name in ("a.m:1", "a.n:2", "a.m:3", "b.m:4"))
    assert [backlog.take(worker).name for worker in (1, 2, 2, 1)] == ["a.m:1", "b.m:4", "a.n:2", "a.m:3"]
    assert backlog.take(1) is None


@pytest.mark.parametrize("cores", [1, 2])
def test_workers_compile_a_whole_job_without_running_the_script_again(tmp_path, cores):
    out, err = started(tmp_path, f"parallel.usable_cores = lambda: {cores}").communicate()
    assert out == "started\n0 compiled here\n"
    assert err.splitlines()[1:] == [f"Compiled {done} of 6 kernels." for done in range(7)]


def test_kernels_that_no_longer_exist_do_not_stop_the_others(tmp_path):
    gone = "plan.Specialisation('viewmatch.gone:f', '[]'), wanted[0]._replace(arguments='[]')"
    out, _ = started(tmp_path, f"planned |= dict.fromkeys([{gone}], frozenset({{'job'}}))").communicate()
    assert out == "started\n0 compiled here\n"


@pytest.mark.parametrize(
    "change", ["sys.frozen = True", "sys.executable = 'missing/python'", "import os; os.environ['PYTHONMALLOC'] = 'x'"]
)
def test_where_no_worker_can_run_the_process_compiles_by_itself(tmp_path, change):
    out, err = started(tmp_path, change).communicate()
    assert out == "started\n6 compiled here\n"
    assert "Traceback" not in err


def test_no_workers_start_while_those_of_another_process_fill_the_cache(tmp_path):
    holding = "lock = parallel._locked(parallel._cache_folder() / 'compiling.lock'); lock.__enter__()"
    out, err = started(tmp_path, holding).communicate()
    assert out == "started\n6 compiled here\n"
    assert "Compiled" not in err


def test_ctrl_c_ends_the_workers(tmp_path):
    with started(tmp_path) as process:
        while not process.stderr.readline().startswith("Compiled 1 "):
            assert process.poll() is None
        workers = psutil.Process(process.pid).children()
        process.send_signal(signal.SIGINT)
        assert "KeyboardInterrupt" in process.stderr.read()
    assert len(workers) == 2
    assert not any(worker.is_running() for worker in workers)


def test_a_users_own_numba_functions_work_after_a_kernel_has_used_the_same_parts_of_numba(tmp_path):
    (tmp_path / "own.py").write_text(
        "import numba, numpy as np\nfrom viewmatch.jit import kernel\n"
        "def f(n): return max(np.ones(n).sum(), 2.0) + np.sort(np.arange(n) * 2)[-1]\n"
        "print(kernel(f)(5), numba.njit(f, nogil=True, error_model='numpy', no_cfunc_wrapper=True, fastmath=False)(5))"
    )
    assert subprocess.check_output([sys.executable, "own.py"], cwd=tmp_path, text=True) == "13.0 13.0\n"


def test_a_terminal_shows_the_progress(monkeypatch):
    monkeypatch.setattr(output, "messages", Console(file=(shown := StringIO()), force_terminal=True))
    with showing_compilation(), output.progress_bar():  # A command's own bar may be there already.
        logging.getLogger("viewmatch.compiling.progress").info("Compiled %d of %d kernels.", 3, 35)
        assert "Compiling kernels" in shown.getvalue()
        assert "3/35" in shown.getvalue()
