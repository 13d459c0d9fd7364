"""Ctrl-C waits for running jobs, so long fits look here between two steps."""

import threading

INTERRUPTED = threading.Event()
