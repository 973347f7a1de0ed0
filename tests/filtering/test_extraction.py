import pytest

from lmtools.filtering.extraction import main_text
from lmtools.filtering.pages import read_page
from tests.filtering.prose import ENGLISH, JAPANESE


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


def test_every_post_of_a_thread_is_main_text():
    assert main_text("".join(f"<div><div>{paragraphs([s])}</div></div>" for s in ENGLISH)) == ENGLISH


def test_a_tag_of_countless_attributes_is_read():
    assert main_text("<p " + " ".join(f"a{n}=1" for n in range(200_000)) + ">tea") == ["tea"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp932", "euc-jp"])
def test_a_page_that_declares_no_encoding_is_read(encoding):
    assert read_page(paragraphs(JAPANESE).encode(encoding)).paragraphs == JAPANESE
