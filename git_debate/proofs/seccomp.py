"""A system-call filter for two ways out that namespaces leave: the kernel's keyrings, and sockets to a VM's host."""

import errno
import platform
import struct

_LOAD, _IF_EQUAL, _IF_AT_LEAST, _RETURN = 0x20, 0x15, 0x35, 0x06
_NUMBER, _ARCHITECTURE, _FIRST_ARGUMENT = 0, 4, 16
_ALLOW, _REFUSE = 0x7FFF0000, 0x00050000 | errno.ENOSYS
_AF_VSOCK, _X32, _IO_URING_SETUP = 40, 0x40000000, 425  # io_uring can open sockets too
# The audit architecture, then the numbers of socket, add_key, request_key and keyctl.
_MACHINES = {"x86_64": (0xC000003E, 41, 248, 249, 250), "aarch64": (0xC00000B7, 198, 217, 218, 219)}


def program() -> bytes:
    """Classic BPF. Each instruction is a code, how far to jump if true and if false, and a value."""
    allow, refuse = (_RETURN, 0, 0, _ALLOW), (_RETURN, 0, 0, _REFUSE)
    code = [allow]
    if machine := _MACHINES.get(platform.machine()):
        architecture, socket, *keyrings = machine
        code = [(_LOAD, 0, 0, _ARCHITECTURE), (_IF_EQUAL, 1, 0, architecture), refuse]
        code += [(_LOAD, 0, 0, _NUMBER), (_IF_AT_LEAST, 0, 1, _X32), refuse]
        for number in (*keyrings, _IO_URING_SETUP):
            code += [(_IF_EQUAL, 0, 1, number), refuse]
        code += [(_IF_EQUAL, 0, 3, socket), (_LOAD, 0, 0, _FIRST_ARGUMENT), (_IF_EQUAL, 0, 1, _AF_VSOCK), refuse, allow]
    return b"".join(struct.pack("=HBBI", *instruction) for instruction in code)
