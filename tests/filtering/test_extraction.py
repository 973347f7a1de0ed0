import json
from collections import Counter

import pytest

import lmtools
from lmtools.filtering.extraction import html_paragraphs
from lmtools.filtering.pages import Page
from tests.filtering.prose import ENGLISH, JAPANESE


def main_text(html):
    return [text for text, reason in html_paragraphs(html, article_only=True) if not reason]


@pytest.mark.parametrize(
    ("html", "text"),
    [
        ("<p>私は<i>漢字</i>を<b>毎日</b>読む。</p>", ["私は漢字を毎日読む。"]),
        ("<p><ruby>漢字<rp>(</rp><rt>かんじ</rt><rp>)</rp></ruby>を読む。", ["漢字を読む。"]),
        ("<p><ruby><rb>漢<rt>かん<rb>字<rt>じ</ruby>を読む。", ["漢字を読む。"]),
        ("<p>今日は\n  晴れて\r\nいる。</p>", ["今日は晴れている。"]),
        ("<p>今日は、<br>\n晴れている。<br>明日は雨だ。</p>", ["今日は、晴れている。", "明日は雨だ。"]),
        (
            "<p>Green\ntea is <a href=x>very</a> <b>hot</b>.<br><br>so it is",
            ["Green tea is very hot.", "so it is"],
        ),
        ("<p>a &amp; b&nbsp;c<!-- d --> e<script>f</script> hy&shy;phen</p>", ["a & b c e hyphen"]),
        ("<div>one<p>two</p>three</div>", ["one", "two", "three"]),
        ("<pre>one\ntwo\n\nthree</pre>", ["one two", "three"]),
        ('<p>seen<span style="display:none">unseen</span></p><p hidden>unseen</p>', ["seen"]),
        ('<?xml version="1.0" encoding="euc-jp"?><html><title>t</title><p>茶</p></html>', ["茶"]),
        ("<font>" * 500 + "deep", ["deep"]),
        ("", []),
    ],
    ids=range(13),
)
def test_markup_neither_splits_nor_loses_text(html, text):
    assert main_text(html) == text


def paragraphs(sentences):
    return "".join(f"<p>{sentence}</p>" for sentence in sentences)


@pytest.mark.parametrize("prose", [ENGLISH, JAPANESE])
@pytest.mark.parametrize("wrapper", ["page", "has-sidebar"])
def test_the_article_is_told_from_its_surroundings(prose, wrapper):
    links = "".join(f'<li><a href="/">{sentence}</a></li>' for sentence in prose[10:14])
    html = f"""<nav>{paragraphs(prose[8:9])}</nav><div class="{wrapper}">
        <div>{paragraphs(prose[:3])}<figure>{prose[9]}</figure><ul>{links[:150]}</a></ul>{paragraphs(prose[3:8])}</div>
        <ul>{links}</ul><div id="userComments">{paragraphs(prose[14:19])}</div></div>
        <footer>{prose[19]}</footer>"""
    assert main_text(html) == prose[:8]


@pytest.mark.parametrize(
    "box",
    [
        '<div class="comment">{}</div>',
        '<article class="post category-social-media">{}</article>',
        '<div class="cookie-recipe">{}</div>',
        '<div class="sidebar"><div class="para">{}</div></div>',
        '<aside id="related-nav-menu">{}</aside>',
        "<figure><figcaption>{}</figcaption></figure>",
        "<noscript><p>{}</p></noscript>",
    ],
)
def test_a_name_alone_drops_no_prose(tmp_path, box):
    html = f"<main>{paragraphs(ENGLISH[:4])}{''.join(map(box.format, ENGLISH[4:]))}</main>"
    (tmp_path / "a.html").write_text(html, "utf-8")
    assert lmtools.filter(tmp_path / "a.html").lines == ENGLISH


@pytest.mark.parametrize("extract", ["all", "article"])
def test_every_block_is_kept_or_is_a_reject(tmp_path, extract):
    boxes = {
        "<nav>{}</nav>": "navigation",
        "<select><option>{}</select>": "navigation",
        '<p><a href="/">{}</a></p>': "links",
        "<div><button>{}</button></div>": "links",
        "<div hidden>{}</div>": "hidden",
        '<div class="comment">{}</div>': None,
    }
    html = f"<main>{paragraphs(ENGLISH[6:])}</main>" + "".join(map(str.format, boxes, ENGLISH))
    (tmp_path / "a.html").write_text(html, "utf-8")
    report = lmtools.filter(tmp_path / "a.html", extract=extract, rejects=tmp_path / "r")
    reasons = [*boxes.values()] if extract == "all" else ["outside article"] * 6
    expected = {text: reason for text, reason in zip(ENGLISH, reasons, strict=False) if reason}
    rejects = map(json.loads, (tmp_path / "r").read_text("utf-8").splitlines())
    assert {reject["text"]: reject["reason"] for reject in rejects} == expected
    assert sorted([*report.lines, *expected]) == sorted(ENGLISH) and report.dropped == Counter(
        expected.values()
    )


def test_a_formula_leaves_no_hole_in_a_sentence(tmp_path):
    formula = '<span style="display: none"><math><mi>x</mi></math></span><img alt="x">'
    (tmp_path / "a.html").write_text(f"<p>The sum of {formula} and one is even. {ENGLISH[0]}", "utf-8")
    report = lmtools.filter(tmp_path / "a.html")
    assert (report.lines, report.dropped) == (ENGLISH[:1], {"formula": 1})


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_a_page_that_is_served_as_latin_1_is_read_as_it_was_written(encoding):
    text = "We didn’t find the café."
    page = Page("", f"<p>{text}".encode(encoding), "text/html; charset=ISO-8859-1")
    assert page.paragraphs()[0][0] == text


def test_every_post_of_a_thread_is_main_text():
    assert main_text("".join(f"<div><div>{paragraphs([s])}</div></div>" for s in ENGLISH)) == ENGLISH


def test_a_tag_of_countless_attributes_is_read():
    assert main_text("<p " + " ".join(f"a{n}=1" for n in range(200_000)) + ">tea") == ["tea"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp932", "euc-jp"])
def test_a_page_that_declares_no_encoding_is_read(encoding):
    assert [text for text, _ in Page("", paragraphs(JAPANESE).encode(encoding)).paragraphs()] == JAPANESE
