import os
import time
from concurrent.futures import ThreadPoolExecutor

from ticketd.store import lock


def test_a_writer_waits_for_as_long_as_the_line_moves(tmp_path):
    path = tmp_path / "write.lock"
    with ThreadPoolExecutor() as pool:
        with lock.take_turn(path, 1):
            waiter = pool.submit(lock.take_turn, path, 1)
            for _ in range(30):
                os.utime(path)  # As each new holder does.
                time.sleep(0.05)
            assert not waiter.done()
        waiter.result().release()


def test_a_writer_gives_up_on_a_holder_that_is_stuck(tmp_path):
    path = tmp_path / "write.lock"
    path.touch()
    os.utime(path, (0, 0))
    with lock.take_turn(path, 1):
        assert path.stat().st_mtime > 0
        assert lock.take_turn(path, 0.05) is None
