"""Tells from a command's output that the sandbox stopped it, and what would not."""

import re

_SIGNS = {
    r'deny network-outbound ([\w.-]+)|Network access to \\?"([\w.-]+)': "allowDomain",
    r"Read-only file system|deny file-write": "allowWrite",
    r"deny file-read|[ ']/[^\s:]*: Permission denied": "allowRead",
}


def needed(output: str) -> str | None:
    """Such as `ticketd.allowDomain pypi.org`."""
    for sign, setting in _SIGNS.items():
        if found := re.search(sign, output):
            return " ".join([f"ticketd.{setting}", *filter(None, found.groups())])
    return None
