"""The manual's links and headings. Its DAG examples are checked in test_dag_files.py."""

import re

from support.project import ROOT

README = ROOT / "README.md"
PAGES = sorted((ROOT / "docs").glob("*.md"))
SEARCH_TERMS = [
    "atomic", "backfill", "cdc", "change data capture", "data quality", "dead letter",
    "exactly once", "idempotent", "incremental load", "schema evolution", "sla", "throttle",
    "upsert", "watermark",
]


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.M | re.S)


def links(page):
    """Yields the file and the anchor of each link within the repository."""
    for path, anchor in re.findall(r"\]\((?!\w+:)([^)#]*)#?([^)]*)\)", prose(page)):
        yield (page.parent / path).resolve() if path else page, anchor


def headings(page):
    return re.findall(r"^#+ (.*)", prose(page).lower(), re.M)


def anchors(page):
    return {re.sub(r"[^\w -]", "", heading).replace(" ", "-") for heading in headings(page)}


def test_every_link_leads_somewhere():
    broken = [
        f"{page.name}: {file.name}#{anchor}"
        for page in (README, *PAGES)
        for file, anchor in links(page)
        if not file.exists() or (anchor and anchor not in anchors(file))
    ]
    assert not broken


def test_the_readme_lists_every_page():
    assert set(PAGES) <= {file for file, _ in links(README)}


def test_what_readers_search_for_is_in_a_heading():
    text = "\n".join(heading for page in PAGES for heading in headings(page))
    assert not [term for term in SEARCH_TERMS if not re.search(rf"\b{term}s?\b", text)]
