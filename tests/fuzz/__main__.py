"""python -m tests.fuzz SECONDS [TARGET]: runs each target for that long.

Needs `pip install atheris`.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import atheris

if not 2 <= len(sys.argv) <= 3 or not sys.argv[1].isdigit():
    sys.exit(__doc__)

with atheris.instrument_imports(include=["ticketd"]):
    from tests.fuzz import generate, targets

seconds, named = sys.argv[1], sys.argv[2:]
if named and named[0] not in targets.TARGETS:
    sys.exit(f"The targets are: {', '.join(targets.TARGETS)}")
if (
    not named
):  # libFuzzer ends the process when it is done, so each target needs its own.
    runs = [
        subprocess.run([sys.executable, "-m", "tests.fuzz", seconds, name])
        for name in targets.TARGETS
    ]
    failed = sum(run.returncode != 0 for run in runs)
    print(f"{failed} of {len(runs)} targets have failed, in {seconds} s each")
    sys.exit(bool(failed))

target, seeds = targets.TARGETS[named[0]]
work = Path(tempfile.mkdtemp(prefix=f"ticketd-fuzz-{named[0]}-"))
(work / "corpus").mkdir()
for number, seed in enumerate(seeds):
    (work / "corpus" / str(number)).write_bytes(seed)
words = {piece.encode()[:60] for piece in [*generate.PIECES, *generate.LITTER] if piece}
(work / "words").write_text(
    "".join(
        '"' + "".join(f"\\x{byte:02x}" for byte in word) + '"\n'
        for word in sorted(words)
    )
)
print(
    f"Fuzzing the {named[0]}. The corpus and any failing input are kept in {work}",
    flush=True,
)
options = [
    f"-max_total_time={seconds}",
    f"-dict={work / 'words'}",
    f"-artifact_prefix={work}/",
    "-timeout=20",
]
atheris.Setup(
    [
        sys.argv[0],
        *options,
        "-verbosity=0",
        "-print_final_stats=1",
        str(work / "corpus"),
    ],
    target,
)
atheris.Fuzz()
