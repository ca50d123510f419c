"""Laws whose slots are filled with drawn parts: signals, shapes, gates and memory."""

from benchmarks.mystery.composed import bodies, joints, readings, signals

LAWS = (*bodies.LAWS, *joints.LAWS, *signals.LAWS, *readings.LAWS)
