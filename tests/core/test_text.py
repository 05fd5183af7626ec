"""Reading bytes as text: what is text, what is binary, and that no guess changes a file or hides source."""

import array
import gzip
import io
import random
import subprocess
import sys
import tarfile

import pytest

from git_debate.core.text import decoded
from git_debate.repo.encoding import as_text, restore_encoding
from git_debate.repo.patches.parse import read_patch
from tests.support.world import ROOT

SOURCE = "def greet(name):\r\n    return f'Grüß dich, {name} 😀'\r\n"
PUNCTUATION = "if(!a&&b){c[i++]=~d;}\n}}});\n" * 9
WIDE_ENCODINGS = ["utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"]
MARKS = ["", "\ufeff"]


def archive():
    data = io.BytesIO()
    with tarfile.open(fileobj=data, mode="w") as tar:
        member = tarfile.TarInfo("a.txt")
        member.size = 8
        tar.addfile(member, io.BytesIO(b"one\ntwo\n"))
    return data.getvalue()


NOISE = random.Random(0).randbytes(4000)
BINARIES = {
    "image": b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + NOISE,
    "gzip": gzip.compress(NOISE, mtime=0),
    "tar": archive(),
    "16-bit numbers": array.array("h", [*range(32)] * 40).tobytes(),
    "zeros": bytes(4096),
}


@pytest.mark.parametrize("text", [SOURCE, PUNCTUATION, "a\n"])
@pytest.mark.parametrize("mark", MARKS)
@pytest.mark.parametrize("encoding", ["utf-8", *WIDE_ENCODINGS])
def test_unicode_is_read_with_or_without_a_mark(encoding, mark, text):
    assert decoded((mark + text).encode(encoding)) == text


@pytest.mark.parametrize("text", ["", "{}", "你好，世界", "привет\nмир\n"])
@pytest.mark.parametrize("encoding", WIDE_ENCODINGS)
def test_a_mark_is_believed_whatever_the_language(encoding, text):
    assert decoded(f"\ufeff{text}".encode(encoding)) == text


@pytest.mark.parametrize(("text", "encoding"), [("café\n", "latin-1"), ("мир\n", "cp1251"), ("世界\n", "shift_jis")])
def test_a_code_page_is_text_that_keeps_its_bytes(text, encoding):
    data = text.encode(encoding)
    assert decoded(data).encode(errors="surrogateescape") == data


@pytest.mark.parametrize("padding", ["", " "])  # Only an even number of bytes can pass for UTF-16.
@pytest.mark.parametrize("nuls", ["\0", "\0\n", "\n\0", "\0" * 20])
def test_source_with_nuls_is_not_taken_for_utf16(nuls, padding):
    text = f"#!/bin/sh\n# {nuls}\nrm -rf build{padding}\n"
    assert decoded(text.encode()) == text


@pytest.mark.parametrize(
    "data", [b"evil();//\n\0", b"evil();//\0\n", b"evil()/*" + b"\0" * 999 + b"*/", b"# caf\xe9\0\nevil()\n"]
)
def test_where_text_is_expected_no_nuls_make_it_binary(data):
    assert as_text(data, expect_text=True) == data.decode(errors="surrogateescape")


@pytest.mark.parametrize("name", BINARIES)
def test_a_binary_file_is_not_text(name):
    assert decoded(BINARIES[name]) is None


@pytest.mark.parametrize("name", ["image", "gzip", "zeros"])
def test_a_binary_file_is_not_text_even_where_text_is_expected(name):
    assert as_text(BINARIES[name], expect_text=True) is None


@pytest.mark.parametrize("mark", MARKS)
@pytest.mark.parametrize("encoding", ["utf-8", *WIDE_ENCODINGS])
def test_an_edit_is_stored_with_the_encoding_and_mark_of_its_file(encoding, mark):
    old = (mark + SOURCE).encode(encoding)
    edited = SOURCE.replace("greet", "welcome")
    saved_as_utf8 = edited.replace("\r\n", "\n").encode()
    assert restore_encoding(old, saved_as_utf8) == (mark + edited).encode(encoding)


@pytest.mark.parametrize("padding", [b"", b" "])
def test_a_patch_of_a_utf16_file_is_not_itself_utf16(padding):
    line = ("word " * 200).encode("utf-16-be") + b"\0\n"
    data = b"--- /dev/null\n+++ b/a.txt\n@@ -0,0 +1 @@" + padding + b"\n+" + line
    (section,) = read_patch(data).sections
    assert section.hunks[0].side("+") == [line.decode()]


def test_plain_utf8_is_read_without_importing_the_detector():
    script = (
        "import sys; from git_debate.core.text import decoded; "
        "assert decoded(b'caf\\xc3\\xa9') == 'caf\\xe9'; assert 'charset_normalizer' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script], cwd=ROOT, env={}, check=True)
