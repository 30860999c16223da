"""The entry point of the `blindplay` command."""

import gc
import os
import sys
from contextlib import suppress


def start() -> None:
    if sys.platform == "win32":
        sys.exit("blindplay: it runs on Linux and macOS; on Windows, install it inside WSL (`wsl --install`)")
    # Both shorten start-up, which is most of a small run. Nothing here multiplies large matrices.
    gc.set_threshold(200_000)
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    from blindplay.cli.main import main

    status = main()
    if status == 130:  # A rule may still be looping on some thread. A private Ray instance ends with this process.
        for stream in sys.stdout, sys.stderr:
            with suppress(OSError, ValueError):
                stream.flush()
        os._exit(status)
    gc.freeze()  # Python would otherwise search everything for cycles on its way out
    sys.exit(status)


if __name__ == "__main__":
    start()
