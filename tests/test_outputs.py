"""Outputs arrive whole or not at all, and never over an input."""

import errno
import os
import subprocess
import sys

import pytest

from ccframe import OptionError
from ccframe.outputs import protecting, save


def failing(error):
    yield "new"
    raise error


def test_a_failed_write_leaves_the_old_file_and_names_it(tmp_path):
    table = tmp_path / "hits.tsv"
    table.write_text("old")
    with pytest.raises(OSError, match="cannot be written: No space") as caught:
        save(failing(OSError(errno.ENOSPC, "")), table)
    assert caught.value.filename == str(table)
    with pytest.raises(KeyboardInterrupt):
        save(failing(KeyboardInterrupt()), table)
    assert table.read_text() == "old" and list(tmp_path.iterdir()) == [table]


def test_a_rerun_clears_what_a_killed_writer_left_but_spares_a_live_one(tmp_path):
    table = tmp_path / "hits.tsv"
    code = "import sys; from ccframe.outputs import save; "
    code += "save((input('writing\\n') for _ in 'ab'), sys.argv[1])"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", code, table], **pipes) as writer:
        writer.stdout.readline()
        with pytest.raises(OptionError, match="being written by another process"):
            save(["second"], table)
        writer.kill()
    assert len(list(tmp_path.iterdir())) == 1 and not table.exists()
    save(["new"], table)
    assert table.read_text() == "new" and list(tmp_path.iterdir()) == [table]


def test_errors_name_the_output_or_the_other_file_at_fault(tmp_path):
    with pytest.raises(FileNotFoundError) as caught:
        save(["text"], tmp_path / "absent" / "hits.tsv")
    assert caught.value.filename == str(tmp_path / "absent" / "hits.tsv")
    with pytest.raises(FileNotFoundError) as caught:
        save(failing(OSError(errno.ENOENT, "gone", "query.pdb")), tmp_path / "hits.tsv")
    assert caught.value.filename == "query.pdb"


def test_a_link_and_the_mode_are_kept(tmp_path):
    real, link = tmp_path / "real", tmp_path / "link"
    real.write_text("old")
    real.chmod(0o640)
    link.symlink_to(real)
    save(["new"], link)
    assert link.is_symlink() and real.read_text() == "new" and real.stat().st_mode & 0o777 == 0o640


def test_a_pipe_stays_a_pipe(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with os.fdopen(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)) as reader:
        save(["a", "b"], pipe)
        assert reader.read() == "ab" and pipe.is_fifo()


def test_stdout_that_the_shell_appends_to_a_file(tmp_path):
    log = tmp_path / "log"
    log.write_text("before ")
    code = "from ccframe.outputs import save; save(['after'], '/dev/stdout')"
    with log.open("a") as stream:
        subprocess.run([sys.executable, "-c", code], stdout=stream, check=True)
    assert log.read_text() == "before after"


@pytest.mark.parametrize("name", ["q.fasta", "in/deep/a.pdb", "elsewhere.pdb", "all.tar", "alias"])
def test_no_input_is_overwritten_under_any_name(tmp_path, name):
    (tmp_path / "in/deep").mkdir(parents=True)
    for file in ("q.fasta", "in/deep/a.pdb", "elsewhere.pdb", "all.tar", "other"):
        (tmp_path / file).write_text("kept")
    (tmp_path / "in/linked.pdb").symlink_to(tmp_path / "elsewhere.pdb")
    (tmp_path / "in/loop").symlink_to(tmp_path / "in")
    (tmp_path / "alias").symlink_to(tmp_path / "q.fasta")
    with protecting(
        [tmp_path / "q.fasta", tmp_path / "in", tmp_path / "all.tar/member.pdb", None, "MKV" * 200]
    ):
        with pytest.raises(OptionError, match="would overwrite"):
            save(["lost"], tmp_path / name)
        save(["new"], tmp_path / "other")
        save(["new"], tmp_path / "in/hits.tsv")
    assert (tmp_path / name).read_text() == "kept" and (tmp_path / "other").read_text() == "new"
    save(["free again"], tmp_path / name)
