"""Keeps the history of PyTorch's allocator, and writes it as a snapshot at a failure and at the end."""

import functools
import os
import pickle
import time

from bfc_sim_recording import Recording
from bfc_sim_room import bytes_left

# An event, with its stack and the objects that a snapshot makes of it.
BYTES_PER_EVENT = 2000
MOST_EVENTS = 2_000_000
# The share of the host's free memory that all the processes of a job may take for their histories.
HOST_SHARE = 1 / 8


def events_to_keep():
    processes = os.environ.get("LOCAL_WORLD_SIZE", "")
    share = HOST_SHARE / max(1, int(processes) if processes.isdigit() else 1)
    return max(1000, int(min(MOST_EVENTS, bytes_left() * share / BYTES_PER_EVENT)))


class History(Recording):
    """The history is a ring, so it never has to stop for its size, and a late failure is in it."""

    is_bounded = True

    def __init__(self, torch):
        super().__init__("pytorch", self.begin, self.end)
        self.torch = torch
        self.folder = None
        self.lacks = []
        self.is_the_jobs = False
        self.next_write = 0

    def attach(self):
        memory = self.torch.cuda.memory
        self.switch = memory._record_memory_history

        @functools.wraps(self.switch)
        def switch_own(*args, **kwargs):
            # A history that the job starts first serves as well. One that it starts later must not hold ours.
            self.stop("displaced")
            self.is_the_jobs = True
            return self.switch(*args, **kwargs)

        memory._record_memory_history = switch_own
        # This runs as CUDA starts, so a process that never uses a GPU is left alone.
        self.torch.cuda._lazy_call(self.start)

    def begin(self, folder):
        self.folder = folder
        if not self.is_the_jobs:
            self.switch(stacks="python", max_entries=events_to_keep())
        try:
            self.torch._C._cuda_attach_out_of_memory_observer(self.on_failure)
        except Exception:
            self.lacks.append("observer")

    def end(self):
        self.write("end.pickle")
        if not self.is_the_jobs:
            self.switch(None)

    def on_failure(self, *_):
        """The process may not live to its end. One that fails often spends a tenth of its time here at most."""
        began = time.monotonic()
        if self.owner != os.getpid() or began < self.next_write or not self.lock.acquire(blocking=False):
            return
        try:
            self.write("failure.pickle")
        except Exception:
            pass
        finally:
            self.lock.release()
        self.next_write = began + 10 * (time.monotonic() - began)

    def write(self, name):
        snapshot = self.torch.cuda.memory._snapshot()
        # Asking about a device that the job has not used would make a context on it.
        used = {segment["device"] for segment in snapshot["segments"]}
        used.update(device for device, events in enumerate(snapshot["device_traces"]) if len(events) > 1)
        cards = {device: self.card_of(device, snapshot) for device in used}
        release = str(self.torch.__version__)
        snapshot["bfc_sim"] = {"release": release, "cards": cards, "lacks": sorted(set(self.lacks))}
        os.makedirs(self.folder, exist_ok=True)
        path = os.path.join(self.folder, name)
        with open(f"{path}.part", "wb") as file:
            pickle.dump(snapshot, file, protocol=4)
        os.replace(f"{path}.part", path)

    def card_of(self, device, snapshot):
        cuda, card = self.torch.cuda, {}
        try:
            free, card["total"] = cuda.mem_get_info(device)
            card["capacity"] = free + sum(each["total_size"] for each in snapshot["segments"] if each["device"] == device)
        except Exception:
            self.lacks.append("card")
        try:
            card["fraction"] = cuda.get_per_process_memory_fraction(device)
        except Exception:
            self.lacks.append("fraction")
        return card
