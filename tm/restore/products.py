"""Recognise build products, for the files whose age nobody recorded."""

_COMPILED = (
    *(b"\x7fELF", b"!<arch>\n", b"!<thin>\n", b"\0asm", b"BC\xc0\xde", b"gpch", b"CPCH", b"MZ\x90\0"),
    *(b"\xca\xfe\xba\xbe", b"\xcf\xfa\xed\xfe"),  # Java classes, and macOS programs
)
_OUTPUT_FOLDERS = frozenset({"build", "_build", "dist", "out", "obj", "target", "gen", "generated"})


def in_output_folder(path: str) -> bool:
    return not _OUTPUT_FOLDERS.isdisjoint(path.split("/"))


def is_compiled(data: bytes) -> bool:
    return data.startswith(_COMPILED)
