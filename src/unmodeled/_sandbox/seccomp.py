"""A seccomp filter against what Landlock leaves open: sockets, processes, signals and metadata."""

import ctypes
import errno
import os
import platform
import struct

from unmodeled._sandbox.landlock import system_call

_ARCHITECTURES = {"x86_64": 0xC000003E, "aarch64": 0xC00000B7}
# Each call's number on those two. None where there is no such call.
_NUMBERS: dict[str, tuple[int, int | None]] = {
    "socket": (41, 198),
    "socketpair": (53, 199),
    "io_uring_setup": (425, 425),
    "fork": (57, None),
    "vfork": (58, None),
    "execve": (59, 221),
    "execveat": (322, 281),
    "unshare": (272, 97),
    "kill": (62, 129),
    "tkill": (200, 130),
    "rt_sigqueueinfo": (129, 138),
    "rt_tgsigqueueinfo": (297, 240),
    "pidfd_open": (434, 434),
    "ptrace": (101, 117),
    "process_vm_readv": (310, 270),
    "process_vm_writev": (311, 271),
    "keyctl": (250, 219),
    "add_key": (248, 217),
    "request_key": (249, 218),
    "memfd_create": (319, 279),
    "shmget": (29, 194),
    "shmat": (30, 196),
    "msgget": (68, 186),
    "truncate": (76, 45),
    "chmod": (90, None),
    "fchmod": (91, 52),
    "fchmodat": (268, 53),
    "fchmodat2": (452, 452),
    "chown": (92, None),
    "fchown": (93, 55),
    "lchown": (94, None),
    "fchownat": (260, 54),
    "utime": (132, None),
    "utimes": (235, None),
    "futimesat": (261, None),
    "utimensat": (280, 88),
    "setxattr": (188, 5),
    "lsetxattr": (189, 6),
    "fsetxattr": (190, 7),
    "setxattrat": (463, 463),
    "removexattr": (197, 14),
    "lremovexattr": (198, 15),
    "fremovexattr": (199, 16),
    "removexattrat": (466, 466),
}
_CLONE, _TGKILL, _PRLIMIT, _SECCOMP, _CAPSET = (
    (56, 220),
    (234, 131),
    (302, 261),
    (317, 277),
    (126, 91),
)
_FCNTL, _IOCTL = (72, 25), (16, 29)
_OWNERS_BY_FCNTL, _OWNERS_BY_IOCTL = (8, 15), (0x8901, 0x8902)
"""F_SETOWN and F_SETOWN_EX, and then FIOSETOWN and SIOCSPGRP."""
_CLONE3, _CLONE_THREAD, _OTHER_ABI = 435, 0x10000, 0x40000000
_LOAD, _IF_EQUAL, _IF_AT_LEAST, _IF_ANY_BIT, _RETURN = 0x20, 0x15, 0x35, 0x45, 0x06
_NUMBER, _ARCHITECTURE, _FIRST_ARGUMENT, _SECOND_ARGUMENT = 0, 4, 16, 24
_ALLOW, _ERROR = 0x7FFF0000, 0x00050000

Instruction = tuple[int, int, int, int]
"""A code, how many to skip if a test holds and if it fails, and a constant."""


def supported() -> bool:
    return platform.machine() in _ARCHITECTURES


def restrict() -> None:
    """Also gives up the powers of root, with which limits could be raised again."""
    column = list(_ARCHITECTURES).index(platform.machine())
    system_call(_CAPSET[column], struct.pack("=Ii", 0x20080522, 0), bytes(24))
    program = _program(column)
    code = ctypes.create_string_buffer(b"".join(struct.pack("=HBBI", *line) for line in program))
    system_call(_SECCOMP[column], 1, 0, struct.pack("HP", len(program), ctypes.addressof(code)))


def _program(column: int) -> list[Instruction]:
    allow, refuse = (_RETURN, 0, 0, _ALLOW), (_RETURN, 0, 0, _ERROR | errno.EPERM)
    program = [
        (_LOAD, 0, 0, _ARCHITECTURE),
        (_IF_EQUAL, 1, 0, list(_ARCHITECTURES.values())[column]),
        refuse,
        (_LOAD, 0, 0, _NUMBER),
        (_IF_AT_LEAST, 0, 1, _OTHER_ABI),
        refuse,
        # Its flags cannot be read here, so the C library is sent back to `clone`.
        (_IF_EQUAL, 0, 1, _CLONE3),
        (_RETURN, 0, 0, _ERROR | errno.ENOSYS),
    ]
    for numbers in _NUMBERS.values():
        if (number := numbers[column]) is not None:
            program += [(_IF_EQUAL, 0, 1, number), refuse]
    # A file can be told to signal another process whenever it is ready.
    for call, commands in ((_FCNTL, _OWNERS_BY_FCNTL), (_IOCTL, _OWNERS_BY_IOCTL)):
        program += [(_IF_EQUAL, 0, 2 + 2 * len(commands), call[column])]
        program += [(_LOAD, 0, 0, _SECOND_ARGUMENT)]
        for command in commands:
            program += [(_IF_EQUAL, 0, 1, command), refuse]
        program += [allow]
    # These may concern only this process: a new thread, a signal to one, and its own limits.
    for call, test, wanted in (
        (_CLONE, _IF_ANY_BIT, _CLONE_THREAD),
        (_TGKILL, _IF_EQUAL, os.getpid()),
        (_PRLIMIT, _IF_EQUAL, 0),
    ):
        program += [(_IF_EQUAL, 0, 4, call[column]), (_LOAD, 0, 0, _FIRST_ARGUMENT)]
        program += [(test, 0, 1, wanted), allow, refuse]
    return [*program, allow]
