"""`viewmatch compile`."""

from viewmatch.cli.output import print_line, progress_bar


def compile_() -> None:
    """Compile everything for this processor now, so that no later run waits for it.

    The result serves only the same model of processor. Where an image is built on one and run on another, set
    NUMBA_CPU_NAME and NUMBA_CPU_FEATURES alike in both.

    Examples:
      viewmatch compile
    """
    from viewmatch.demo.rehearsal import STEPS

    with progress_bar() as progress:
        for step in progress.track(STEPS, description="Compiling"):
            step()
    print_line("Everything is compiled.")
