"""The journal: what a kill, a second room or a full disk does to it."""

import errno
from contextlib import closing

import pytest

from simulwait import InputError
from simulwait.live.talk.journal import FORMAT, Journal

RECORDS = [{"text": "Grüße\u2028\n"}, {"text": "x" * 3000}, {"text": "彼女"}]


def reopened(folder, *appended):
    with closing(Journal(folder, {"talk": "a"})) as journal:
        records = [record for *_, record in journal.records()]
        offsets = [journal.append(record) for record in appended]
        assert [journal.read(offset) for offset in offsets] == list(appended)
        return records


def test_a_kill_at_any_byte_of_the_last_line_loses_only_that_line(tmp_path):
    reopened(tmp_path, *RECORDS)
    path = tmp_path / "journal.jsonl"
    whole = path.read_bytes()
    for size in range(whole.rindex(b"{"), len(whole) + 1):
        path.write_bytes(whole[:size])
        kept = RECORDS if size >= len(whole) - 1 else RECORDS[:2]
        assert reopened(tmp_path, {"next": 1}) == kept
        assert reopened(tmp_path) == [*kept, {"next": 1}]


def test_a_second_room_is_refused_until_the_first_has_gone(tmp_path):
    with closing(Journal(tmp_path, {})), pytest.raises(InputError, match="another room"):
        Journal(tmp_path, {})
    assert reopened(tmp_path) == []


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (f'{{"format": {FORMAT + 1}}}\n', "upgrade"),
        ('{"mine": 1}\n{"torn', "did not write it"),
        ("my notes", "jsonl:1: is not a record"),
        (f'{{"format": {FORMAT}}}\n{{}}\n{{"a\n{{}}\n', "jsonl:3: is not a record"),
    ],
)
def test_a_file_that_is_damaged_or_not_ours_is_refused_and_left_as_it_is(
    tmp_path, content, message
):
    (path := tmp_path / "journal.jsonl").write_text(content)
    with pytest.raises(InputError, match=message):
        reopened(tmp_path)
    assert path.read_text() == content


def test_records_wait_in_memory_while_the_disk_is_full(tmp_path):
    class Disk:
        free = 30  # bytes

        def __getattr__(self, name):
            return getattr(file, name)

        def write(self, data):
            if not (size := min(len(data), self.free)):
                raise OSError(errno.ENOSPC, "No space left on device")
            self.free -= size
            return file.write(data[:size])

    with closing(Journal(tmp_path, {})) as journal:
        assert not list(journal.records())
        file, journal._file = journal._file, Disk()
        offsets = [journal.append(record) for record in RECORDS]
        assert journal.is_failing and list(map(journal.read, offsets)) == RECORDS
        journal._file.free = 10_000
        journal.append({})
        assert not journal.is_failing
    assert reopened(tmp_path) == [*RECORDS, {}]
