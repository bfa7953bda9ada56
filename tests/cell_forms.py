"""Columns as people have them, each beside its clean form. The outcome `y` depends on the column `x`."""

import numpy as np
import pandas as pd
import pyarrow as pa

SHOPS = ["NOODLE BAR", "CORNER CAFE", "PIZZA PLACE", "FUEL STOP", "METRO TICKETS", "CITY PARKING"]
SUBJECTS, REMARKS = (
    ["服务", "味道", "包装", "物流", "价格", "质量"],
    ["很好", "满意", "不错", "太差", "糟糕", "失望"],
)


def full_width(text):
    return "".join(chr(ord(letter) + 0xFEE0) for letter in text)


def pairs(rows=400, seed=0):
    """Return, by name, the table as people have it, the clean table, and the options for each."""
    rng = np.random.default_rng(seed)
    z, noise = rng.normal(size=(2, rows))
    y = (z + 0.5 * rng.normal(size=rows) > 0).astype(int)
    base = pd.DataFrame({"noise": noise.round(3), "age": rng.integers(20, 80, rows), "y": y})
    kg, level = (75 + 12 * z).round(1), np.exp(0.6 * z).round(2)
    seconds = (43200 + 9000 * z).clip(0, 86000).astype(int)
    minutes, lap = seconds // 60, seconds // 12
    rough = (kg + rng.normal(0, 6, rows)).round(1)
    spans = pd.to_timedelta(seconds * 3, "s")
    limited = np.select([level < 0.5, level > 2], ["<0.5", ">2"], level.astype(str))
    sex, answer = np.where(z > 0, "Male", "Female"), np.where(y, "Yes", "No")
    styles = [str, str, str, str.lower, str.upper, "{}.".format, full_width]
    pick = rng.integers(3, size=rows) + 3 * (z > 0)
    payments = [f"CARD {SHOPS[k]} {rng.integers(10**5, 10**6)}" for k in pick]
    reviews = [rng.choice(SUBJECTS) + rng.choice(["", "真", "真的", "有点"]) + REMARKS[k] for k in pick]
    coded = np.where(rng.random(rows) < 0.2, -99.9, kg)
    grades = pd.cut(z, [-9, -1, 0, 1, 9], labels=["poor", "fair", "good", "best"])
    blanked = pd.Series(y).mask(np.arange(rows) % 20 == 0)

    def respelled(labels, ways):
        return [
            ways[k](label)
            for label, k in zip(labels.tolist(), rng.integers(len(ways), size=rows), strict=True)
        ]

    def feature(messy, clean, clean_options=None, **options):
        return base.assign(x=messy), base.assign(x=clean), options, options | (clean_options or {})

    def target(messy, clean, x=kg):
        return base.assign(x=x, y=messy), base.assign(x=x, y=clean), {}, {}

    questions = pd.DataFrame(
        [
            ["A number?", "How old are you?", "Did it happen?", "Sex"],
            [f'{{"ImportId":"QID{j}"}}' for j in range(4)],
        ],
        columns=[*base, "x"],
    )
    survey = base.assign(x=sex, y=answer)
    return {
        "units": feature([f"{value} kg" for value in kg], kg),
        "times of day": feature([f"{m // 60}:{m % 60:02}" for m in minutes], minutes * 60),
        "race times": feature(
            [f"{s // 3600}:{s // 60 % 60:02}:{s % 60:02}".removeprefix("0:") for s in lap], lap
        ),
        "timedeltas": feature(spans, seconds * 3),
        "limits": feature(limited, level.clip(0.5, 2)),
        "limits in the target": target(limited, level.clip(0.5, 2), rough),
        "units in the target": target([f"{value} mg/dL" for value in level], level, rough),
        "spellings": feature(respelled(sex, styles), sex),
        "spellings in the target": target(respelled(answer, [*styles, lambda label: label[0]]), answer),
        "payments": feature(payments, payments, {"text": "x"}),
        "short Chinese texts": feature(reviews, reviews, {"text": "x"}),
        "survey export": (pd.concat([questions, survey.astype(str)], ignore_index=True), survey, {}, {}),
        "code in float32": feature(coded.astype(np.float32), coded, missing="-99.9"),
        "Arrow categories": feature(pd.arrays.ArrowExtensionArray(pa.array(grades)), grades),
        "target with blanks": target(blanked, blanked.astype("Int64")),
    }


def saved(name, frame, folder):
    """Save a table as CSV or, where the form is a matter of its types, as Parquet."""
    if name in ("code in float32", "Arrow categories"):
        frame.to_parquet(path := folder / "table.parquet")
    else:
        frame.to_csv(path := folder / "table.csv", index=False)
    return path


def ridership(days=730, seed=0):
    """Daily counts that follow the weekday, beside a column of noise."""
    rng = np.random.default_rng(seed)
    dates = pd.date_range("2022-01-01", periods=days)
    riders = np.array([900, 1000, 1000, 1000, 950, 500, 400])[dates.day_of_week] + rng.normal(0, 100, days)
    return pd.DataFrame({"date": dates, "noise": rng.normal(size=days).round(3), "y": riders.round()})
