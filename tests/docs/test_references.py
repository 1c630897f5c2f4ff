"""What the manual names exists: links, settings, commands, flags and source paths."""

import re
from functools import cache

import click
from markdown_it import MarkdownIt

from tests.support import PROJECT
from ticketd.cli.main import ticketd

PACKAGE = PROJECT / "ticketd"
PAGES = [
    *PROJECT.glob("README*.md"),
    *PROJECT.glob("docs/*.md"),
    *PROJECT.glob("spec/*.md"),
]
SETTING_IN_SOURCE = re.compile(
    r"""
    (?: (?:settings|given|settings_now\(\))
        \.(?:texts?|flag|is_on|number|words|switch|minutes)
      | _number_or_default
    ) \(\s*"(\w+)"
    | self\.(?:text|is_on)\("(\w+)"
    | git\ config\ ticketd\.(\w+)
    | "(phone[A-Z]\w+)"
    """,
    re.VERBOSE,
)


@cache
def tokens(page):
    blocks = MarkdownIt().enable("table").parse(page.read_text("utf-8"))
    return [each for block in blocks for each in (block, *(block.children or ()))]


def anchors(page):
    """As GitHub names them."""
    found = tokens(page)
    headings = [
        found[index + 1].content
        for index, token in enumerate(found)
        if token.type == "heading_open"
    ]
    return {re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings}


def code(page):
    """Each code span, and each line of a shell example."""
    for token in tokens(page):
        if token.type == "code_inline":
            yield token.content
        elif token.type == "fence" and token.info in ("sh", "powershell"):
            yield from token.content.splitlines()
        elif token.type == "fence" and token.info == "console":
            yield from re.findall(r"(?m)^\$ (.*)", token.content)


def test_links_and_anchors_resolve():
    broken = []
    for page in PAGES:
        for token in tokens(page):
            link = token.attrs.get("href") or token.attrs.get("src")
            if not link or re.match(r"\w+:", link):
                continue
            path, _, anchor = link.partition("#")
            target = page.parent / path if path else page
            resolves = target.exists()
            if resolves and anchor:
                resolves = anchor in anchors(target.resolve())
            if not resolves:
                broken.append((page.name, link))
    assert broken == []


def settings_in_source():
    files = [*PACKAGE.rglob("*.py"), PROJECT / "hooks" / "pre-receive"]
    text = "\n".join(file.read_text("utf-8") for file in files)
    return {"".join(groups) for groups in SETTING_IN_SOURCE.findall(text)}


def test_the_settings_page_lists_exactly_the_settings():
    text = (PROJECT / "docs" / "settings.md").read_text("utf-8")
    tables = text.partition("## The team's file")[0]
    first_cells = re.findall(r"(?m)^\| (`.*?) \|", tables)
    listed = set(re.findall(r"`(\w+)`", " ".join(first_cells)))
    assert listed == settings_in_source()

    spans = "\n".join(span for page in PAGES for span in code(page))
    named = set(re.findall(r"(?<![\w/.-])ticketd\.([a-z]\w*)\b(?!\*|\.\w)", spans))
    assert named <= listed


def unknown_words(line):
    """Those of a command line, after `ticketd`, that are no command or flag of it."""
    line = re.sub(r"^-C \S+ ", "", line)
    words = re.findall(r"[\w-]+", line.partition(" -- ")[0])
    command = ticketd
    while isinstance(command, click.Group) and words and words[0][0].islower():
        name = words.pop(0)
        command = command.get_command(click.Context(command), name)
        if command is None:
            return [name]
    flags = {"--help", "--"}
    for each in command.params:
        flags.update(each.opts, each.secondary_opts)
    return [word for word in words if word.startswith("--") and word not in flags]


def test_commands_and_flags_exist():
    unknown = []
    for page in PAGES:
        for span in code(page):
            span = re.sub(r"\"[^\"$]*\"|#.*", "", span)
            for line in re.findall(r"(?<![\w/.-])ticketd ([^|&;)]+)", span):
                unknown += [(page.name, line, word) for word in unknown_words(line)]
    assert unknown == []


def test_the_architecture_names_real_paths():
    spans = code(PROJECT / "docs" / "architecture.md")
    paths = [each for each in spans if re.fullmatch(r"\w+/[\w/.]*|\w+\.py", each)]
    assert paths
    missing = []
    for path in paths:
        places = (PACKAGE / path, PACKAGE / f"{path}.py", PROJECT / path)
        if not any(place.exists() for place in places):
            missing.append(path)
    assert set(missing) <= {"ticketd/next"}  # A branch.
