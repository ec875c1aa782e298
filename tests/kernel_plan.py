"""Which kernels each job of the rehearsal calls. Run this file to write the plan anew after changing a kernel."""

from collections import defaultdict

from viewmatch.compiling import plan
from viewmatch.demo.rehearsal import STEPS
from viewmatch.jit import Kernel


def recorded():
    """Each specialisation with the names of the jobs that call it. Meant for a process of its own."""
    jobs, call = defaultdict(set), Kernel.__call__

    def recording(kernel, *arguments):
        signature = tuple(map(kernel.typeof_pyval, arguments))
        if (kernel, signature) not in seen:
            seen.add((kernel, signature))
            specialisation = plan.Specialisation.of(kernel, signature)
            assert (specialisation.kernel(), specialisation.signature()) == (kernel, signature), specialisation
            jobs[specialisation].add(step.__name__)
        return call(kernel, *arguments)

    Kernel.__call__ = recording
    for step in STEPS:
        seen = set()
        step()
    return jobs


def size(function, seen):
    """Bytes of bytecode, with that of every callee. The time to compile grows with it."""
    seen.add(function)
    named = (function.__globals__.get(name) for name in function.__code__.co_names)
    callees = [each.py_func for each in named if hasattr(each, "py_func")]
    return len(function.__code__.co_code) + sum(size(callee, seen) for callee in callees if callee not in seen)


def lines():
    jobs = recorded()
    longest_first = sorted(jobs, key=lambda each: (-size(each.kernel().py_func, set()), each))
    return [f"{each.name}\t{' '.join(sorted(jobs[each]))}\t{each.arguments}\n" for each in longest_first]


if __name__ == "__main__":
    plan.FILE.write_text("".join(lines()), "utf-8")
