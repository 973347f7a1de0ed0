"""Real pages as a crawler flattens them to text, and their menus, known from the markup."""

import random

from junk import SEPARATORS
from lxml import html

BLOCKS = (
    "address article aside blockquote br button dd div dl dt figcaption footer form h1 h2 h3 h4 h5 h6 header "
    "label li main nav ol option p pre section table td th title tr ul"
)


def _tree(body):
    tree = html.fromstring(body.decode(errors="replace").encode(), parser=html.HTMLParser(encoding="utf-8"))
    for element in tree.xpath("//script|//style|//noscript|//svg|//template"):
        element.drop_tree()
    return tree


def _text(element):
    return " ".join(element.text_content().split())


def flattened(body):
    """All the text of a page, a block a line, as in a WET file."""
    tree = _tree(body)
    for element in tree.iter(*BLOCKS.split()):
        element.text, element.tail = "\u2029" + (element.text or ""), "\u2029" + (element.tail or "")
    return [line for block in tree.text_content().split("\u2029") if (line := " ".join(block.split()))]


def menus(body):
    """The links of each list in the page's navigation and footer."""
    lists = _tree(body).xpath("//nav//ul|//footer//ul")
    items = [[text for link in element.xpath("./li/a") if (text := _text(link))] for element in lists]
    return [menu for menu in items if len(menu) > 2]


def menu_lines(body):
    """Each menu on one line."""
    rng = random.Random(0)
    return [rng.choice(SEPARATORS).join(menu[:8]) for menu in menus(body)]
