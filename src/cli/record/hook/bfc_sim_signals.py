"""Puts off a signal that would end the process at once, until the profiles are written."""

import faulthandler
import functools
import os
import signal
import tempfile
import threading
import time

from bfc_sim_room import field_of

# What schedulers and terminals end a job with. Ctrl-C raises an exception, and so needs no help.
ENDING = (signal.SIGTERM, signal.SIGHUP, signal.SIGUSR1, signal.SIGUSR2, signal.SIGXCPU)


def is_unhandled(number):
    """Python does not know of a handler that C code has set, but Linux does."""
    caught = int(field_of("/proc/self/status", "SigCgt:") or "0", 16)
    return signal.getsignal(number) == signal.SIG_DFL and not caught >> (number - 1) & 1


def file_for(number):
    """The recorder watches these files, and ends a process that is too stuck to answer. Another host has no such folder."""
    try:
        return open(os.path.join(os.environ["BFC_SIM_SIGNALS"], f"{os.getpid()}-{int(number)}"), "wb", buffering=0)
    except (OSError, KeyError):
        return tempfile.TemporaryFile(buffering=0)


class LastChance:
    """
    A handler in Python would wait for the main thread, which may be deep in a step, and the job could see it
    and call it. So faulthandler's is used, which only writes to a file. A signal that the job handles is left alone.
    """

    def __init__(self, save):
        self.save = save
        self.owner = os.getpid()
        self.files = {number: file_for(number) for number in ENDING}
        for number in ENDING:
            self.watch(number)
        threading.Thread(target=self.wait, daemon=True).start()
        self.follow_handlers()
        self.leave_children_alone()

    def watch(self, number):
        if self.owner == os.getpid() and is_unhandled(number):
            faulthandler.register(number, self.files[number], all_threads=False)

    def wait(self):
        while True:
            time.sleep(0.1)
            self.end_if_signalled()

    def end_if_signalled(self):
        for number, file in self.files.items():
            if self.owner == os.getpid() and os.fstat(file.fileno()).st_size > 0:
                try:
                    self.save(f"signalled {number.name}")
                finally:
                    faulthandler.unregister(number)
                    os.kill(os.getpid(), number)
                    # Only a container's first process outlives that.
                    file.truncate(0)

    def follow_handlers(self):
        """A job's handler often ends by putting the default back, and sending the signal again."""
        set_handler = signal.signal

        @functools.wraps(set_handler)
        def set_and_watch(signalnum, handler):
            if signalnum not in ENDING:
                return set_handler(signalnum, handler)
            faulthandler.unregister(signalnum)
            try:
                return set_handler(signalnum, handler)
            finally:
                self.watch(signalnum)

        signal.signal = set_and_watch

    def leave_children_alone(self):
        """A forked child shares the files, so it must drop the handlers before any signal reaches it."""
        forking = threading.local()

        def block():
            forking.mask = signal.pthread_sigmask(signal.SIG_BLOCK, ENDING)

        def unblock():
            signal.pthread_sigmask(signal.SIG_SETMASK, forking.mask)

        def drop_handlers():
            for number in ENDING:
                faulthandler.unregister(number)
            unblock()

        os.register_at_fork(before=block, after_in_parent=unblock, after_in_child=drop_handlers)
