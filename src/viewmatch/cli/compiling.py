"""Explains the wait of a first run. Importing this imports Numba."""

from numba.core import event

from viewmatch.cli.output import say


class CompilationNotice(event.Listener):
    """Speaks once, when Numba first has to compile: a kernel that it finds in its cache raises no event."""

    spoken = False

    def on_start(self, _: event.Event) -> None:
        if not self.spoken:
            self.spoken = True
            say("Compiling for this processor, which takes a while. Later runs start at once.")

    def on_end(self, _: event.Event) -> None:
        pass
