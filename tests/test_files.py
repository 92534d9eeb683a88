import codecs
import os
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest

from trueup import Log, convert
from trueup.errors import TrueupError, listing, suggestion
from trueup.files import check_output, output_folder, read_bytes, read_text


def contents(folder):
    return {
        path.relative_to(folder).as_posix(): path.is_file() and path.read_text()
        for path in folder.rglob("*")
    }


@pytest.fixture
def out(tmp_path):
    (tmp_path / "out").mkdir()
    (tmp_path / "out" / "old.txt").write_text("old")
    return tmp_path / "out"


@pytest.mark.parametrize(
    ("mark", "encoding"),
    [
        (b"", "utf-8"),
        (b"", "cp1252"),
        (codecs.BOM_UTF8, "utf-8"),
        (codecs.BOM_UTF8, "cp1252"),
        (codecs.BOM_UTF16_LE, "utf-16-le"),
        (codecs.BOM_UTF16_BE, "utf-16-be"),
    ],
)
def test_text_reads_alike_in_every_encoding(tmp_path, mark, encoding):
    (tmp_path / "a").write_bytes(mark + "20 °C\r\né\rend\n".encode(encoding))
    assert read_text(tmp_path / "a", 100) == "20 °C\né\nend\n"


def test_the_size_limit_is_exact(out):
    assert read_bytes(out / "old.txt", 3) == b"old"
    with pytest.raises(TrueupError, match="over the limit"):
        read_bytes(out / "old.txt", 2)


@pytest.mark.parametrize(
    ("name", "message"),
    [("gone", "no such file"), (".", "not a regular file"), ("binary", "line 2 holds a zero byte")],
)
def test_what_is_not_a_text_file_is_refused(tmp_path, name, message):
    (tmp_path / "binary").write_bytes(b"a\nb\0")
    with pytest.raises(TrueupError, match=message):
        read_text(tmp_path / name, 100)


@pytest.mark.parametrize(("name", "force"), [("a/b/c", False), ("empty", False), ("out", True)])
def test_output_appears_whole_and_only_at_the_end(tmp_path, out, name, force):
    (tmp_path / "empty").mkdir()
    with output_folder(tmp_path / name, force) as folder:
        (folder / "new.txt").write_text("new")
        assert not (tmp_path / name / "new.txt").exists()
    assert contents(tmp_path / name) == {"new.txt": "new"}
    assert not list(tmp_path.rglob(".*"))


@pytest.mark.parametrize("name", ["out", "a/b/c"])
@pytest.mark.parametrize(
    ("failure", "seen"),
    [(KeyboardInterrupt(), KeyboardInterrupt), (OSError(28, "No space left"), TrueupError)],
)
def test_a_failure_leaves_everything_as_it_was(tmp_path, out, name, failure, seen):
    before = contents(tmp_path)
    with pytest.raises(seen), output_folder(tmp_path / name, force=True) as folder:
        (folder / "new.txt").write_text("new")
        raise failure
    assert contents(tmp_path) == before


def test_the_old_output_comes_back_if_the_new_cannot_be_moved_in(tmp_path, out):
    before = contents(tmp_path)
    with pytest.raises(TrueupError, match="cannot be written"), output_folder(out, True) as folder:
        folder.rmdir()
    assert contents(tmp_path) == before


def test_files_that_appear_meanwhile_are_not_replaced(tmp_path, out):
    late = tmp_path / "late"
    with pytest.raises(TrueupError, match="not empty"), output_folder(late, force=False):
        out.rename(late)
    assert contents(late) == {"old.txt": "old"}


@pytest.mark.parametrize(
    ("name", "force", "inputs", "message"),
    [
        ("out", False, [], "not empty.*--force"),
        ("out", True, ["out/old.txt"], "holds the input"),
        ("out/old.txt", True, [], "is a file"),
        ("out/old.txt/below", True, [], "cannot write in"),
        (".", True, [], "holds the working folder"),
        ("..", True, [], "holds the working folder"),
    ],
)
def test_outputs_that_would_lose_data_are_refused(out, monkeypatch, name, force, inputs, message):
    monkeypatch.chdir(out.parent)
    with pytest.raises(TrueupError, match=message):
        check_output(Path(name), force, map(Path, inputs))


def test_a_mount_point_is_refused_before_any_work(out, monkeypatch):
    monkeypatch.setattr(os.path, "ismount", lambda path: path == out.resolve())
    with pytest.raises(TrueupError, match="mount point"):
        check_output(out, force=True)


@pytest.mark.skipif(os.name != "posix", reason="needs links")
def test_links_are_followed_and_loops_refused(tmp_path, out):
    (tmp_path / "link").symlink_to(out)
    with output_folder(tmp_path / "link", force=True) as folder:
        (folder / "new.txt").write_text("new")
    assert contents(out) == {"new.txt": "new"}
    (tmp_path / "loop").symlink_to("loop")
    with pytest.raises(TrueupError, match="takes a folder"):
        check_output(tmp_path / "loop", force=True)


def test_messages_shorten_lists_and_offer_the_nearest_name():
    assert listing("abc", most=3) == "a, b, c"
    assert listing("abcde", most=3) == "a, b, c and 2 more"
    assert suggestion("kne", ["hip", "knee"]) == "Did you mean 'knee'?"
    assert suggestion("wrist", ["hip", "knee"]) == "Known: hip, knee."


WRITING = """
import os, sys, pathlib, trueup.cli, trueup.files

def command(**_):
    with trueup.files.output_folder(pathlib.Path(sys.argv[1]), True) as folder:
        (folder / "new.txt").write_text("half")
        print(flush=True)
        sys.stdin.read()

trueup.cli.app = command
trueup.cli.main()
"""


@contextmanager
def writing(out):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", WRITING, out], **pipes) as process:
        process.stdout.readline()
        yield process


@pytest.mark.skipif(os.name != "posix", reason="needs signals")
def test_a_terminated_command_leaves_everything_as_it_was(tmp_path, out):
    before = contents(tmp_path)
    with writing(out) as process:
        process.terminate()
        assert process.wait() == 143
    assert contents(tmp_path) == before


def test_the_next_output_removes_what_a_kill_left_but_not_what_is_in_use(tmp_path, out):
    with writing(out) as process:
        with output_folder(tmp_path / "second", False):
            pass
        assert len(list(tmp_path.glob(".*/work/new/new.txt"))) == 1
        process.kill()
    with output_folder(tmp_path / "third", False):
        pass
    assert sorted(contents(tmp_path)) == ["out", "out/old.txt", "second", "third"]


def test_the_only_copy_of_an_old_output_is_never_removed(tmp_path, out):
    with writing(out) as process:
        process.kill()
    (scratch,) = tmp_path.glob(".*/work")
    out.rename(scratch / "old")
    with output_folder(out, False):
        pass
    assert contents(scratch / "old") == {"old.txt": "old"}


@pytest.mark.skipif(os.name != "posix", reason="needs a limit on the size of files")
@pytest.mark.parametrize("suffix", ["csv", "parquet", "mcap"])
def test_a_full_disk_gives_our_error_and_leaves_nothing(tmp_path, suffix):
    import resource

    log = Log.from_arrays(np.arange(9999) / 50, q=np.random.default_rng(0).normal(size=(9999, 9)))
    convert(log, out=tmp_path / f"whole.{suffix}")
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (200_000, before[1]))
    try:
        with pytest.raises(TrueupError, match=r"cannot be written \(File too large"):
            convert(log, out=tmp_path / f"run.{suffix}")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)
    assert [path.stem for path in tmp_path.iterdir()] == ["whole"]
