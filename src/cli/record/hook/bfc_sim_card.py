"""Asks the CUDA driver about the card, since a log and a profile do not say what else holds its memory."""

import ctypes
import os


def total_and_free():
    """None unless the job has loaded the driver, and this thread has used a card. Asking starts nothing."""
    try:
        driver = ctypes.CDLL("libcuda.so.1", mode=os.RTLD_NOLOAD)
        free, total = ctypes.c_size_t(), ctypes.c_size_t()
        status = driver.cuMemGetInfo_v2(ctypes.byref(free), ctypes.byref(total))
    except (OSError, AttributeError):
        return None
    return (total.value, free.value) if status == 0 and total.value else None
