"""Runs one pickled job in a process of its own, which a test can kill or start as another user."""

import pickle
import signal
import sys
from threading import Event, Timer

from tm_sandbox import backends

signal.signal(signal.SIGINT, signal.default_int_handler)
name, image, job, cancel_after = pickle.load(sys.stdin.buffer)
backend, cancel, output = backends.create(name, image), Event(), bytearray()
if cancel_after is not None:
    Timer(cancel_after, cancel.set).start()
print("calling", file=sys.stderr, flush=True)
outcome = backend.run(job, output.extend, cancel)
pickle.dump((outcome, output), sys.stdout.buffer)
