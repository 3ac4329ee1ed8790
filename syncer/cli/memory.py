"""Keeps a long run's memory flat.

A failed request leaves a cycle of frames that holds its connection's buffers, and glibc keeps what
such buffers free. So garbage is looked for often, and free memory is handed back now and then.
"""

import asyncio
import ctypes
import gc
import sys

TRIM_SECONDS = 10
_USUAL_THRESHOLD = 700


def keep_flat() -> None:
    """Call on the running loop, once the imports are done."""
    # Frozen objects are never scanned, and do not count towards putting off a full collection.
    gc.freeze()
    gc.set_threshold(_USUAL_THRESHOLD)
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        loop = asyncio.get_running_loop()

        def hand_back() -> None:
            trim(0)
            loop.call_later(TRIM_SECONDS, hand_back)

        loop.call_later(TRIM_SECONDS, hand_back)
