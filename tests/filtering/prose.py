"""Model-written prose that is not in the shipped references."""

ENGLISH = """\
The library will stay open until nine o'clock during the examination period.
My grandmother kept bees, and every autumn the kitchen smelled of honey.
Researchers found that the older birds returned to the same nests each spring.
Would you mind closing the window before you leave?
The bus was late again, so we decided to walk along the canal.
Green tea is made from leaves that are steamed soon after they are picked.
He opened the letter slowly, as if he already knew what it would say.
Prices rose by 3.5 percent in the year to June, the central bank said on Monday.
Most of the village was destroyed by fire in 1666 and later rebuilt in stone.
I don't think that anyone expected the match to last so long.
Patients who took the drug recovered about two days sooner than the others.
When the tide goes out, you can walk across the sand to the island.
The committee has asked for more time to study the new plans.
She taught herself to play the guitar by listening to old records.
It is easy to forget how much the town has changed since then.
A good night's sleep does more for your memory than another hour of study.
The museum owns more than forty paintings by the artist, but shows only a few.
They had been married for thirty years when they finally bought a house.
Water expands as it freezes, which is why pipes burst in winter.
Please let us know if you will be bringing a guest.
""".splitlines()

JAPANESE = """\
図書館は試験の期間中、夜九時まで開いています。
祖母は蜂を飼っていて、秋になると台所は蜜の匂いがした。
研究チームは、年をとった鳥ほど同じ巣に戻ることを確かめた。
出かける前に、窓を閉めてもらえませんか。
バスがまた遅れたので、川沿いを歩いて帰ることにしました。
緑茶は、摘んだばかりの葉を蒸して作られる。
彼は中身を知っているかのように、ゆっくりと封を切った。
六月の物価は前の年より3.5%上がったと、日銀が発表した。
村の大部分は火事で焼けたが、のちに再建された。
あんなに長い試合になるとは思いませんでしたね。
薬を飲んだ患者は、ほかの人より二日ほど早く回復した。
潮が引くと、砂の上を歩いて島まで渡ることができます。
健康について気になることがあれば、いつでも相談してください。
彼女は古いレコードを聴いて、ひとりでギターを覚えたそうだ。
この町がどれほど変わったかは、つい忘れてしまう。
よく眠ることは、一時間よけいに勉強するよりも効果がある。
美術館はその画家の作品を四十点以上持っている。
二人がようやく家を買ったのは、結婚して三十年目のことだった。
水は凍ると体積が増えるため、冬には水道管が破裂することがある。
お連れの方がいらっしゃる場合は、事前にお知らせください。
""".splitlines()


def page(number, *links):
    """A page with a sentence of its own, and links."""
    anchors = "".join(f'<a href="{link}">more</a>' for link in links)
    return f"<html><body><nav>{anchors}</nav><p>{ENGLISH[number]}</p></body></html>"
