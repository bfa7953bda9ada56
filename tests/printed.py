"""Predict from nothing but the text that a model prints, as a reader with a calculator would."""

import re

import numpy as np
import pandas as pd
from scipy.special import softmax
from scipy.stats import norm

NUMBER = r"-?\d[\d,]*\.?\d*(?:e[-+]?\d+)?"


def holds(condition, row):
    """Whether a row meets a printed condition, or None if its cell is missing."""
    if condition == "always":
        return True
    name, test, value, blank = re.fullmatch(
        r"(\w+) (is missing|\S+) ?(.*?)( \(or missing\))?", condition
    ).groups()
    cell = row[name]
    if pd.isna(cell):
        return True if blank or test == "is missing" else None
    if test in ("=", "in", "is missing"):
        return cell in value.strip("{}").split(", ")
    return {"<": np.less, "<=": np.less_equal, ">": np.greater, ">=": np.greater_equal}[test](
        cell, float(value)
    )


def percentages(text, classes):
    found = {label: float(share) / 100 for share, label in re.findall(r"([\d.]+)% (\w+)", text)}
    return np.array([found[label] for label in classes])


def tree(text, row, classes):
    """Return the probabilities or the amount, and the label on the leaf if the row ends in just one."""
    nodes, children, path = {}, {}, []
    for bars, node, condition, label, rows, figures in re.findall(
        rf"^(?:Trial \d+: )?((?:\|  )*)(\d+)\) (.*): (\S+) \[({NUMBER}) rows?(.*)\]", text, re.M
    ):
        path[len(bars) // 3 :] = [node]
        children.setdefault(path[-2] if len(path) > 1 else None, []).append(node)
        value = percentages(figures, classes) if len(classes) else np.array([float(label)])
        nodes[node] = condition, float(rows.replace(",", "")), value, label

    def descend(node):
        below = children.get(node, [])
        if taken := [child for child in below if holds(nodes[child][0], row)]:
            return descend(taken[0])
        for step in re.search(rf"^At {node}, (.*)\.$", text, re.M)[1].split("; else ") if below else ():
            if step.startswith("average"):
                parts, weights = [descend(child)[0] for child in below], [nodes[child][1] for child in below]
                return np.average(parts, axis=0, weights=weights), None
            if (go := re.fullmatch(r"go to (\d+)(?: if (.*))?", step)) and holds(go[2] or "always", row):
                return descend(go[1])
        return nodes[node][2:]

    return descend(children[None][0])


def rules(text, row, classes):
    lines = re.findall(r"^(?:\d+\. If (.*) then|Otherwise) (\w+)  \[(.*)\]", text, re.M)
    met = [line for line in lines[:-1] if all(holds(part, row) for part in line[0].split(" and "))] or lines[
        -1:
    ]
    sure = np.array([float(re.search(r"confidence ([\d.]+)", figures)[1]) for _, _, figures in met])
    if "The first rule" in text:
        _, label, figures = met[0]
        return percentages(figures, classes) if "%" in figures else np.where(
            classes == label, sure[0], 1 - sure[0]
        ), label
    voted = np.array([(re.findall(r"votes for (\w+)", figures) or [label])[0] for _, label, figures in met])
    sums = np.array([sure[voted == label].sum() for label in classes])
    k, least = re.search(r"/ \((\d+) c - 1\).*kept from ([\d.]+) to", text).groups()
    c = np.clip(sure[voted == classes[sums.argmax()]].mean(), float(least), 0.999)
    sums += c * (1 - c) / (int(k) * c - 1)
    return sums / sums.sum(), met[0][1] if len(met) == 1 else None


def equation(text, row, classes):
    header, *lines = text.split("\n\n")[0].splitlines()
    names = header.split()
    figures = names[names.index("term") + 1 :]
    sums = {}
    for line in lines:
        term, *numbers = line.strip().rsplit(None, len(figures))
        label, term = term.split(None, 1) if "class" in names else (None, term)
        numbers = dict(zip(figures, map(float, numbers), strict=True))
        name, _, level = term.removesuffix(" is missing").partition(" = ")
        if term == "(intercept)":
            value = 1
        elif pd.isna(row[name]):
            value = numbers["if_missing"]
        elif places := re.search(rf"'{name}' counts .*\b{row[name]} as (\d+)", text):
            value = int(places[1]) * (term == name)
        else:
            value = row[name] == level if level else row[name] if term == name else 0
        sums[label] = sums.get(label, 0) + numbers["coefficient"] * value
    return linked(text, sums, classes), None


def curves(text, row, classes):
    header, *lines = (line.split() for line in text.split("\n\n")[0].splitlines())
    points = pd.DataFrame(lines[1:], columns=header).astype(dict.fromkeys(header[2:], float))
    sums = pd.Series(map(float, lines[0][1:]), header[2:])
    for name, own in points.groupby("column"):
        own, cell = own.drop(columns="column").set_index("value"), row[name]
        if pd.isna(cell) or isinstance(cell, str):
            sums += own.loc[cell if cell in own.index else "(missing)"]
        else:
            sums += [np.interp(cell, own.index[:-1].astype(float), own[effect][:-1]) for effect in own]
    return linked(
        text, {name.partition("_")[2] or None: total for name, total in sums.items()}, classes
    ), None


def linked(text, sums, classes):
    if ceiling := re.search(rf"exp of the sum, and at most ({NUMBER})", text):
        return np.minimum(np.exp([sums[None]]), float(ceiling[1]))
    if not len(classes):
        return np.maximum([sums[None]], 0 if "below 0 is raised to 0" in text else -np.inf)
    if None in sums:
        sums = {re.search(r"log-odds of '(\w+)'", text)[1]: sums[None]}
    return softmax([sums.get(label, 0) for label in classes])


def tables(text, row, classes):
    product = np.ones(len(classes))
    for block in text.split("\n\n")[:-1]:
        title, _, *lines = block.splitlines()
        entries = {line.split()[0]: np.array(line.split()[1:], dtype=float) for line in lines}
        if title == "Priors":
            product *= entries["prior"]
        elif not pd.isna(cell := row[title.split()[0]]):
            product *= (
                norm.pdf(cell, entries["mean"], entries["sd"]) if "gaussian" in title else entries[cell]
            )
    return product / product.sum(), None


def calibrated(text, values, classes):
    if platt := re.search(rf"to the power ({NUMBER}), multiply it by (.*), and scale", text):
        factors = {label: float(factor) for factor, label in re.findall(r"(\S+) for (\w+)", platt[2])}
        values = values ** float(platt[1].rstrip(",")) * [factors[label] for label in classes]
        return values / values.sum()
    if isotonic := re.search(r"between the points (.*), staying level.*add (\S+) asinh", text):
        knots, z = (
            np.array(re.findall(r"\((\S+), (\S+)\)", isotonic[1]), dtype=float),
            np.log(values[1] / values[0])
            + float((re.search(rf"z of \w+ plus ({NUMBER}),", text) or [0, 0])[1]),
        )
        return softmax([0, np.interp(z, *knots.T) + float(isotonic[2]) * np.arcsinh(z)])
    return values


def undone(text, classes):
    """Rewrite a tree's percentages as they were before the Platt scaling that it states."""
    power = float(re.search(r"to the power (\S+),", text)[1])
    factors = calibrated(text, np.ones(len(classes)), classes)

    def before(match):
        values = (np.array(re.findall(r"(\S+)%", match[1]), dtype=float) / factors) ** (1 / power)
        return (
            "; "
            + ", ".join(f"{p:.6%} {label}" for p, label in zip(values / values.sum(), classes, strict=True))
            + "]"
        )

    return re.sub(r"; ([^;\]]*%[^;\]]*)\]", before, text)


def merits(text, values, classes):
    """Return what the printed rule of decision maximises, a figure a class."""
    if threshold := re.search(r"predicts (\w+) at a probability of (\S+) or more", text):
        return np.where(classes == threshold[1], values - float(threshold[2]), 0)
    costs = pd.DataFrame(1 - np.eye(len(classes)), classes, classes)
    for cost, actual, called in re.findall(r"([\d.]+) for calling (\w+) (\w+)", text):
        costs.loc[actual, called] = float(cost)
    return -values @ costs.to_numpy()


def predict(text, row, classes):
    """Return a row's probabilities or amount, and the label that is printed for it, if one is."""
    if "trials, whose" in text:
        parts = [tree(part, row, classes)[0] for part in re.split(r"Trial \d+: ", text)[1:]]
        return calibrated(text, np.mean(parts, axis=0), classes), None
    if "undo it" in text:
        text = undone(text, classes)
    form = tree if text.startswith("A tree") else tables if text.startswith("Priors") else None
    form = curves if "one effect for each column" in text else form
    values, label = (form or (rules if re.match(r"\d+ rules?\.", text) else equation))(text, row, classes)
    return calibrated(text, values, classes), label
