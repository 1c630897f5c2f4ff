"""Tells from a command's output that the sandbox stopped it, and what would not."""

import re

_SIGNS = {
    r'deny network-outbound ([\w.-]+)|Network access to \\?"([\w.-]+)': "allowDomain",
    r"Read-only file system|deny file-write": "allowWrite",
    r"deny file-read|[ ']/[^\s:]*: Permission denied": "allowRead",
}
_PATCH = "patch rejected: writing outside of the project"
_COMMAND = re.compile(r"""Rejected\(.*?`\S+ -l?c '?(.*?)'?` rejected: """)


def needed(output: str) -> str | None:
    """Such as `ticketd.allowDomain packages.example.org`."""
    for sign, setting in _SIGNS.items():
        if found := re.search(sign, output):
            return " ".join([f"ticketd.{setting}", *filter(None, found.groups())])
    return None


def logged(line: str) -> tuple[str, str | None] | None:
    """What Codex refuses before it begins has no event, only a line on stderr."""
    if "codex_core::tools" not in line:
        return None
    if _PATCH in line:
        return "an edit outside its workspace", "ticketd.allowWrite"
    found = _COMMAND.search(line)
    return (found[1], None) if found else None
