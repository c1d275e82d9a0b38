"""Let Ctrl-C stop R.

Python sees a signal only when R calls it back, and an exception raised on the way into a callback
is printed and lost. So the signal is noted, and raised where rpy2 passes it on to R.
"""

import signal
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager


@contextmanager
def interruptible() -> Iterator[None]:
    """Interrupt the R code that runs within, and then raise KeyboardInterrupt."""
    from rpy2.rinterface_lib import callbacks

    asked = threading.Event()

    def stop_if_asked() -> None:
        if asked.is_set():
            raise KeyboardInterrupt

    in_main_thread = threading.current_thread() is threading.main_thread()
    with ExitStack() as undo:
        for number in (signal.SIGINT, signal.SIGTERM):
            if in_main_thread and signal.getsignal(number) is signal.default_int_handler:
                signal.signal(number, lambda *_: asked.set())
                undo.callback(signal.signal, number, signal.default_int_handler)
        undo.callback(setattr, callbacks, "processevents", callbacks.processevents)
        callbacks.processevents = stop_if_asked
        undo.callback(stop_if_asked)
        yield
