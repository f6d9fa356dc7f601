"""What the Markdown files refer to exists: files, headings, commands, flags and names of the API."""

import re

import pytest
from doc_commands import check_command, check_strida
from doc_pages import ALL_PAGES, MANUAL, ROOT, blocks, commands, find, inline_code, prose, read


def links(text):
    text = re.sub(r"`[^`]*`", "", text)
    targets = re.findall(r"\]\(([^)\s]+)", text) + re.findall(r"^\[[^]]+\]: (\S+)", text, re.MULTILINE)
    return [target for target in targets if not re.match(r"[a-z]+:", target)]


def anchors(page):
    """As GitHub makes them of the headings."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    names = [re.sub(r"\]\(.*?\)|[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]
    return {f"{name}-{count}" if (count := names[:i].count(name)) else name for i, name in enumerate(names)}


def resolves(page, link):
    path, _, anchor = link.partition("#")
    target = (ROOT / page).parent / path if path else ROOT / page
    return target.exists() and (not anchor or anchor in anchors(target))


def test_links_resolve():
    found = [(page, link) for page in ALL_PAGES for link in links(prose(page))]
    assert found
    assert [(page, link) for page, link in found if not resolves(page, link)] == []


def test_the_readme_lists_every_page():
    table = prose("README.md").partition("## Documentation")[2]
    assert set(find("docs/*.md")) - set(links(table)) == set()


@pytest.mark.parametrize("page", ALL_PAGES)
def test_the_commands_exist_in(page, strida_command):
    assert "```" not in prose(page), "a fence is not closed"
    mentioned = inline_code(prose(page))
    if page not in MANUAL:  # The manual's blocks are run.
        mentioned += [command for block in blocks(page) if block.language == "sh" for command, _ in commands(block)]
    for command in mentioned:
        check_command(command, page, strida_command)


def our_side_of_the_migration():
    """The code in the last column of the page's tables, from top to bottom."""
    cells = re.findall(r"^\|.*\|(.*)\|$", prose("docs/migrating.md"), re.MULTILINE)
    return [code for cell in cells for code in inline_code(cell)]


def test_the_migration_gives_real_flags(strida_command):
    subcommand, checked = "convert", 0
    for code in our_side_of_the_migration():
        if code.startswith("strida "):
            subcommand = code.split()[1]
        elif code.startswith("-"):  # It belongs to the subcommand that was named last.
            check_strida(strida_command, subcommand, code)
            checked += 1
    assert checked


def test_the_migration_gives_real_names():
    sources = find("include/strida/*", "source/bindings/python/strida/*.py")
    known = set(re.findall(r"\w+", " ".join(map(read, sources))))
    calls = [code for code in our_side_of_the_migration() if not code.startswith(("strida ", "-", "."))]
    assert calls
    assert set(re.findall(r"\w+", " ".join(calls))) - known == set()
