"""Runs one framework's profiler for as long as it safely can. Nothing that goes wrong with it may stop the job."""

import atexit
import contextlib
import functools
import os
import signal
import sys
import threading
import time

from bfc_sim_card import total_and_free
from bfc_sim_room import HeapGrowth, bytes_left, rows_of
from bfc_sim_signals import LastChance

FOLDER = os.environ["BFC_SIM_FOLDER"]
PROGRESS = os.path.join(FOLDER, "progress.txt")
SECONDS = float(os.environ.get("BFC_SIM_SECONDS") or "inf")
# A profile of 2 GB is written as an empty file. A file is a quarter of its events' memory, and half with long names.
MOST_HELD = 3 * 2**30
# Writing took under four times the events' memory again.
WRITING_COST = 5
SPARE_BYTES = 2**28


def write_line(*words):
    with contextlib.suppress(OSError), open(PROGRESS, "a", encoding="utf-8", errors="replace") as progress:
        print(*words, file=progress)


def note(framework, what):
    """Tells bfc-sim how far the recording has got, since the process may be killed at any time."""
    write_line(f"{framework}-{os.getpid()}", *what.split())


def profilers_running():
    """The processes of one job fill up together, and so will all write at once."""
    states = {row[0]: row[1:] for row in rows_of(PROGRESS)}
    return max(1, list(states.values()).count(["started"]))


def ending():
    """A launcher may hide the exit status, so an exception that reached the top is noted here."""
    traceback = getattr(sys, "last_traceback", None)
    is_uncaught = traceback is not None and traceback.tb_frame.f_back is None and not hasattr(sys, "ps1")
    return f"raised {sys.last_type.__name__}" if is_uncaught else "finished"


class Process:
    """Writes each profile on whichever way the process ends."""

    def __init__(self):
        self.recordings = []
        self.last_chance = LastChance(self.save)
        atexit.register(self.finish)

        # A process that multiprocessing has forked ends this way, which skips atexit.
        exit_at_once = os._exit

        def finish_and_exit(status):
            self.finish_as(ending() if status == 0 else f"exited {status}")
            exit_at_once(status)

        os._exit = finish_and_exit

    def save(self, why):
        for recording in self.recordings:
            recording.stop(why)

    def finish_as(self, why):
        """A signal may come before the profiles are written, or meanwhile."""
        self.last_chance.end_if_signalled()
        self.save(why)
        self.last_chance.end_if_signalled()

    def finish(self):
        # The job is ending anyway, and a second Ctrl-C would lose the profile.
        on_interrupt = signal.signal(signal.SIGINT, signal.SIG_IGN)
        self.finish_as(ending())
        signal.signal(signal.SIGINT, on_interrupt or signal.SIG_DFL)


@functools.lru_cache(maxsize=None)
def process_with(pid):
    return Process()


class Recording:
    is_bounded = False

    def __init__(self, framework, start, stop, count_requests=lambda: None):
        self.framework, self.start_profiler, self.stop_profiler = framework, start, stop
        self.count_requests = count_requests
        self.lock = threading.RLock()
        self.is_due = True
        self.owner = None

    def start(self):
        with self.lock:
            if not self.is_due:
                return
            self.is_due = False
            try:
                process_with(os.getpid()).recordings.append(self)
                growth = HeapGrowth()
                self.start_profiler(os.path.join(FOLDER, "profiles", f"{self.framework}-{os.getpid()}"))
            except Exception as error:
                note(self.framework, f"failed {error}")
                return
            self.owner = os.getpid()
            note(self.framework, "started")
        threading.Thread(target=lambda: self.stop(self.wait_for_a_bound(growth)), daemon=True).start()

    def wait_for_a_bound(self, growth):
        deadline = time.monotonic() + SECONDS
        held, requests, pause = 0, None, 0.25
        while self.owner is not None and time.monotonic() < deadline:
            time.sleep(max(0, min(pause, deadline - time.monotonic())))
            if self.is_bounded:
                continue
            began = time.thread_time()
            earlier, requests = requests, self.count_requests()
            grown = growth.measure()
            # A compiler takes gigabytes for a while, and gives them back. It makes no requests, and few events.
            if requests is None or requests != earlier:
                held = grown
            if held > MOST_HELD:
                return "too-large"
            if bytes_left() < SPARE_BYTES + WRITING_COST * held * profilers_running():
                return "short-of-memory"
            # Measuring a large heap holds up the job, so it gets a hundredth of the time at most.
            pause = max(0.25, 100 * (time.thread_time() - began))
        return "timed-out"

    def stop(self, why):
        # A forked child inherits this object, but not the profiler's threads.
        if self.owner != os.getpid():
            return
        with self.lock:
            if self.owner is None:
                return
            note(self.framework, "writing")
            try:
                self.stop_profiler()
                note(self.framework, why)
                card = total_and_free()
                if card:
                    write_line("card", *card)
            except Exception as error:
                note(self.framework, f"failed {error}")
            self.owner = None

    def give_way_to(self, start):
        """Only one profiler can run, so this one stops when the program calls `start` for its own."""

        @functools.wraps(start)
        def start_own(*args, **kwargs):
            if self.is_due:
                self.is_due = False
                note(self.framework, "displaced")
            self.stop("displaced")
            return start(*args, **kwargs)

        for name, module in list(sys.modules.items()):
            if name.startswith(self.framework) and "profiler" in name:
                for attribute, value in list(vars(module).items()):
                    if value is start:
                        setattr(module, attribute, start_own)
