"""Junk of six kinds, from given prose and Python's own library. The menu items are model-written."""

import base64
import io
import random
import sysconfig
import tokenize
from pathlib import Path

MENU_ITEMS = {
    "en": "Home,About,Our Story,Shop All,Contact,Log in,Sign up,Markets,Real Estate,Culture,Recipes,"
    "Terms of Service,Privacy,Help,FAQ,Site map,Local News,Football,Watch Live,My Orders,Find a Store,Blog,"
    "Get Started,Solutions,Press Room,Membership,Volunteer,Archive,Next page,Gift Ideas,"
    "Obituaries,TV & Radio,Top Stories",
    "ja": "ホーム,トップ,会社案内,お問い合わせ,ログイン,会員登録,求人,不動産,グルメ,旅行,"
    "ファッション,ご利用案内,"
    "サイトマップ,交通アクセス,診療時間,入試情報,学部・大学院,動画,写真,連載,新着一覧,マイページ,ショッピング,"
    "免責事項,関連リンク,プレスリリース,投資家情報,よくあるご質問,次のページ,メルマガ,導入事例,セミナー",
}
SEPARATORS = [" | ", " ", " > ", " / ", " · ", " - ", "｜", " » "]


def mojibake(prose, rng):
    pairs = [("utf-8", "cp932"), ("utf-8", "cp1252"), ("euc-jp", "cp932"), ("cp932", "latin-1")]
    pairs += [("cp932", "euc-jp"), ("cp932", "utf-8")]
    for line in prose:
        written, read = ("utf-8", "utf-16-le") if len(line.encode()) < 1.5 * len(line) else rng.choice(pairs)
        yield line.encode(written, "ignore").decode(read, "replace")


def encoded(prose, rng):
    for line in prose:
        data = line.encode() if rng.random() < 0.5 else rng.randbytes(60)
        yield base64.b64encode(data).decode()[: rng.choice([64, 76, 400])]


def code(prose, rng):
    """Lines of the standard library, without comments and long strings, which are prose."""
    lines = []
    for file in rng.sample(
        sorted(Path(sysconfig.get_path("stdlib")).glob("[a-z]*.py")), 10 + len(prose) // 100
    ):
        source = file.read_text(encoding="utf-8")
        wordy = set()
        for token in tokenize.generate_tokens(io.StringIO(source).readline):
            if token.type == tokenize.COMMENT or (
                token.type == tokenize.STRING and token.string.count(" ") > 3
            ):
                wordy.update(range(token.start[0], token.end[0] + 1))
        lines += [
            line for number, line in enumerate(source.split("\n"), 1) if number not in wordy and line.strip()
        ]
    return rng.sample(lines, min(len(lines), len(prose)))


def menus(prose, rng):
    items = MENU_ITEMS["en" if sum(map(str.isascii, prose)) > len(prose) / 4 else "ja"].split(",")
    return [rng.choice(SEPARATORS).join(rng.sample(items, rng.randint(3, 8))) for _ in prose]


def shuffled(prose, rng):
    return ["".join(rng.sample(line, len(line))) for line in prose]


def ascii_art(prose, rng):
    for _ in prose:
        strokes = rng.choice(
            [" _/\\|()<>", " .:-=+*#%@", " 8oOdbP'\"Y", "─│┌┐└┘━ ", "（）´∀｀ﾟДω・＿／＼　∧ー", "ー=w"]
        )
        yield "".join(rng.choice(strokes) * rng.choice([1, 1, 1, 2, 3, 6]) for _ in range(rng.randint(8, 30)))


def make_junk(prose, seed=0):
    """About as many lines of each kind as there are of prose."""
    rng = random.Random(seed)
    kinds = {"mojibake": mojibake, "base64": encoded, "code": code, "menus": menus}
    kinds |= {"shuffled": shuffled, "ASCII art": ascii_art}
    return {
        name: [line.replace("\n", " ").replace("\r", " ") for line in make(prose, rng) if line.strip()]
        for name, make in kinds.items()
    }
