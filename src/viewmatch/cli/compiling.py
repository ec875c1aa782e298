"""Explains the wait of a first run. Importing this imports Numba."""

from numba.core import event

from viewmatch.cli.output import say


class CompilationNotice(event.Listener):
    """Speaks once, when Numba first has to compile: a kernel that it finds in its cache raises no event."""

    spoken = False

    def on_start(self, compilation: event.Event) -> None:
        if self.spoken:
            return
        self.spoken = True
        if compilation.data["dispatcher"].stats.cache_path:
            say("Compiling for this processor. It takes a while, and is kept for later runs.")
        else:
            say("Compiling for this processor. To keep the result, set NUMBA_CACHE_DIR to a writable folder.")

    def on_end(self, _: event.Event) -> None:
        pass
