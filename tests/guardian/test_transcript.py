import io

from ticketd.guardian import transcript


def test_it_keeps_the_end_in_whole_lines_and_a_reader_keeps_its_place(tmp_path):
    path = tmp_path / "run.log"
    writer = transcript.TranscriptWriter(path, limit=1000)
    lines = [f"第 {number} 行\n".encode() for number in range(500)]
    seen, position = b"", 0
    for line in lines:
        writer.copy(io.BytesIO(line))
        assert path.stat().st_size <= 1000
        new, position = transcript.read(path, position)
        seen += new
    assert seen == b"".join(lines)
    kept = transcript.read(path)[0].splitlines(keepends=True)
    assert len(kept) > 20
    assert kept == lines[-len(kept) :]


def test_an_endless_line_stays_within_the_limit(tmp_path):
    path = tmp_path / "run.log"
    transcript.TranscriptWriter(path, limit=1000).copy(
        io.BytesIO(b"x" * 10_000 + b"end")
    )
    assert path.stat().st_size <= 1000
    assert path.read_bytes().endswith(b"end\n")
