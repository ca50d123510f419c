"""Laws as physics textbooks state them, chosen without regard to what any search can express."""

from benchmarks.mystery.textbook import fields, fluids, instruments, machines, transport

LAWS = (*fluids.LAWS, *fields.LAWS, *machines.LAWS, *transport.LAWS, *instruments.LAWS)
