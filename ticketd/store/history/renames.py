"""An order whose file is renamed stays that order, even before that is committed."""

from collections.abc import Sequence

from ticketd.errors import Unreadable
from ticketd.protocol import names
from ticketd.protocol.merging import version
from ticketd.protocol.reading import metadata
from ticketd.store import files
from ticketd.store.git.objects import GitProgram
from ticketd.store.history.versions import Folder


def former_names(folder: Folder, tip: str, unknown: Sequence[str]) -> dict[str, str]:
    """For each of these files, which `tip` lacks, the name that it has there."""
    if not unknown:
        return {}
    program = GitProgram(folder.root)
    directory = folder.root / folder.folder
    wanted_ids = set(map(names.id_of_file, unknown))
    gone: dict[str | None, list[str]] = {}
    for name in program.names(tip, folder.folder):
        file_id = names.id_of_file(name)
        if file_id in wanted_ids and not (directory / name).exists():
            gone.setdefault(file_id, []).append(name)
    found = {}
    for name in unknown:
        for former in gone.get(names.id_of_file(name), []):
            # T0033-A and T0033-B have one ID in their names, and are two orders.
            [old] = program.blobs([f"{tip}:{folder.folder}/{former}"])
            if _stated_id(old, former) == _stated_id(
                files.read(directory / name), name
            ):
                found[name] = former
                break
    return found


def _stated_id(data: bytes | None, name: str) -> str | None:
    try:
        return metadata.order_id(version.of(data or b"", name, "en").document, name)
    except Unreadable:
        return names.id_of_file(name)
