"""Measures the memory that a profiler's events hold, and what the host has left to write them with."""

import ctypes
import os
import resource
import sys

# Where each version of control groups is mounted, the file with its limit, and its name for memory in use.
CONTROL_GROUPS = {
    "": ("/sys/fs/cgroup", "memory.max", "anon"),
    "memory": ("/sys/fs/cgroup/memory", "memory.limit_in_bytes", "total_rss"),
}


def malloc_info_of(count):
    class MallocInfo(ctypes.Structure):
        _fields_ = [("before", count * 7), ("in_small_blocks", count), ("after", count * 2)]

    return MallocInfo


class HeapGrowth:
    """No profiler tells its size. Its events are small blocks of the heap, so their growth bounds it."""

    def __init__(self):
        libc = ctypes.CDLL(None)
        # Before glibc 2.33 the count has 32 bits, so a rise of 2 GiB between two readings is missed.
        name, self.count = ("mallinfo2", ctypes.c_ssize_t) if hasattr(libc, "mallinfo2") else ("mallinfo", ctypes.c_int)
        self.mallinfo = getattr(libc, name, None)
        if self.mallinfo:
            self.mallinfo.restype = malloc_info_of(self.count)
        self.counts_blocks = bool(self.mallinfo and self.mallinfo().in_small_blocks)
        self.latest = self.read()
        self.total = 0

    def read(self):
        if self.counts_blocks:
            return self.mallinfo().in_small_blocks
        # With another malloc than glibc's, the job's large arrays count too.
        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)

    def measure(self):
        earlier, self.latest = self.latest, self.read()
        change = self.latest - earlier
        # The count may wrap.
        self.total += self.count(change).value if self.counts_blocks else change
        return max(0, self.total)


def rows_of(path):
    """The words of each line of one of Linux's files. Other systems have none."""
    try:
        with open(path, encoding="utf-8", errors="replace") as lines:
            return [line.split() for line in lines if line.strip()]
    except OSError:
        return []


def field_of(path, name):
    return next((row[1] for row in rows_of(path) if row[0] == name), None)


def bytes_left():
    """The least of what the machine has, and of what each container or scheduler's job around this one allows."""
    available = field_of("/proc/meminfo", "MemAvailable:")
    left = [int(available) * 1024 if available else float("inf")]
    for row in rows_of("/proc/self/cgroup"):
        _, controller, group = " ".join(row).split(":", 2)
        if controller not in CONTROL_GROUPS:
            continue
        mount, limit_file, in_use_name = CONTROL_GROUPS[controller]
        parts = group.split("/")
        for depth in range(1, len(parts) + 1):
            folder = os.path.join(mount, *parts[:depth])
            limit = rows_of(os.path.join(folder, limit_file))
            if limit and limit[0][0].isdigit():
                left.append(int(limit[0][0]) - int(field_of(os.path.join(folder, "memory.stat"), in_use_name) or 0))
    return min(left)
