"""No file is lost to --output."""

import os
import stat
import subprocess

import pytest

from helpers import command, refusal, simulwait, write_lines
from simulwait.text.files import begin_part

DOGS = "私は犬が好きです。\n"


@pytest.fixture
def source(tmp_path):
    return write_lines(tmp_path / "talk.srt", ["I like dogs."])


@pytest.mark.parametrize("program", ["translate", "subtitle --rate 2"])
def test_the_input_is_refused_as_the_output_under_any_name(source, tmp_path, program):
    (tmp_path / "link.srt").symlink_to(source)
    (tmp_path / "hard.srt").hardlink_to(source)
    for name in "talk.srt", "link.srt", "hard.srt":
        assert "would be lost" in refusal(program, "--input", source, "--output", tmp_path / name)
    assert source.read_text() == "I like dogs.\n"


def test_nor_may_the_output_be_the_model_or_standard_input(source, tmp_path):
    model = write_lines(tmp_path / "model.pt", [])
    assert "would be lost" in refusal("translate --model", model, "--output", model)
    with source.open() as file:
        argv = command("simulwait", "translate --output", source)
        assert b"would be lost" in subprocess.run(argv, stdin=file, capture_output=True).stderr


def test_a_folder_is_refused(source):
    assert "is a folder" in refusal("translate --output . --input", source)


def test_a_link_stays_a_link_and_its_file_stays_private(source, tmp_path):
    private, link = write_lines(tmp_path / "private", ["old"]), tmp_path / "link"
    private.chmod(0o600)
    link.symlink_to(private)
    simulwait("translate --input", source, "--output", link)
    assert link.is_symlink() and private.read_text("utf-8") == DOGS
    assert stat.S_IMODE(private.stat().st_mode) == 0o600


def test_the_part_of_a_private_output_is_private(tmp_path):
    (private := write_lines(tmp_path / "a.txt", ["old"])).chmod(0o600)
    assert stat.S_IMODE(begin_part(private).stat().st_mode) == 0o600


def test_the_input_may_not_be_the_outputs_part(tmp_path):
    source = write_lines(tmp_path / "a.part.txt", ["I like dogs."])
    assert "would be lost" in refusal("translate --input", source, "--output", tmp_path / "a.txt")


def test_a_fifo_is_written_to(source, tmp_path):
    os.mkfifo(fifo := tmp_path / "fifo")
    with os.fdopen(os.open(fifo, os.O_RDWR), encoding="utf-8") as reader:
        simulwait("translate --input", source, "--output", fifo)
        assert fifo.is_fifo() and reader.readline() == DOGS


def test_prepare_does_not_write_over_a_folder_that_it_did_not_make(toy, tmp_path):
    own = write_lines(tmp_path / "dict.en.txt", ["mine 1"])
    splits = "--train", toy / "test", "--valid", toy / "test", "--out", tmp_path
    assert "written over" in refusal("prepare -s en -t ja", *splits)
    assert own.read_text() == "mine 1\n"
