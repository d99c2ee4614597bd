"""Usage: check_links.py CHECKOUT

Checks the relative links of the Markdown pages at the top of the checkout and in docs/.
"""

import re
import sys
from pathlib import Path


def prose_of(page: Path) -> str:
    return re.sub(r"^```.*?^```$", "", page.read_text(encoding="utf-8"), flags=re.MULTILINE | re.DOTALL)


def anchors_of(page: Path) -> set[str]:
    """Spells each heading as GitHub does in a link."""
    headings = re.findall(r"^#+ (.*)", prose_of(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def links_of(page: Path) -> list[str]:
    without_code = re.sub(r"`[^`]*`", "", prose_of(page))
    return [link for link in re.findall(r"\]\(([^)\s]+)\)", without_code) if "://" not in link]


def leads_somewhere(page: Path, link: str) -> bool:
    name, _, anchor = link.partition("#")
    target = page.parent / name if name else page
    return target.exists() and (not anchor or anchor in anchors_of(target))


def main() -> None:
    root = Path(sys.argv[1])
    links = [(page, link) for page in sorted([*root.glob("*.md"), *root.glob("docs/*.md")]) for link in links_of(page)]
    broken = [f"{page}: {link} leads nowhere" for page, link in links if not leads_somewhere(page, link)]
    if broken:
        sys.exit("\n".join(broken))
    print(f"{len(links)} links lead somewhere")


main()
