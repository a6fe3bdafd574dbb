"""Puts off a signal that would end the process at once, until the profiles are written."""

import faulthandler
import functools
import os
import select
import signal
import threading

from bfc_sim_room import field_of

# What schedulers and terminals end a job with. Ctrl-C raises an exception, and so needs no help.
ENDING = (signal.SIGTERM, signal.SIGHUP, signal.SIGUSR1, signal.SIGUSR2, signal.SIGXCPU)
# A profiler that hangs must not keep the job alive.
LONGEST_DELAY_SECONDS = 120


def is_unhandled(number):
    """Python does not know of a handler that C code has set, but Linux does."""
    caught = int(field_of("/proc/self/status", "SigCgt:") or "0", 16)
    return signal.getsignal(number) == signal.SIG_DFL and not caught >> (number - 1) & 1


class LastChance:
    """
    A handler in Python would wait for the main thread, which may be deep in a step, and the job could see it
    and call it. So faulthandler's is used, which only writes to a pipe. A signal that the job handles is left alone.
    """

    def __init__(self, save):
        self.save = save
        self.owner = os.getpid()
        self.pipes = {number: os.pipe() for number in ENDING}
        for number, (_, writing) in self.pipes.items():
            os.set_blocking(writing, False)
            self.watch(number)
        threading.Thread(target=self.end_if_signalled, args=[None], daemon=True).start()
        self.follow_handlers()
        self.leave_children_alone()

    def watch(self, number):
        if self.owner == os.getpid() and is_unhandled(number):
            faulthandler.register(number, self.pipes[number][1], all_threads=False)

    def end_if_signalled(self, seconds=0):
        if self.owner != os.getpid():
            return
        poll = select.poll()
        for reading, _ in self.pipes.values():
            poll.register(reading, select.POLLIN)
        ready = [reading for reading, events in poll.poll(seconds) if events & select.POLLIN]
        for number in [number for number, (reading, _) in self.pipes.items() if reading in ready]:
            try:
                if seconds is None:
                    deadline = threading.Timer(LONGEST_DELAY_SECONDS, self.end, [number])
                    deadline.daemon = True
                    deadline.start()
                self.save()
            finally:
                self.end(number)

    def end(self, number):
        faulthandler.unregister(number)
        os.kill(os.getpid(), number)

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
        """A forked child shares the pipes, so it must drop the handlers before any signal reaches it."""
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
