"""R's C50 and Weka's JRip as black boxes.

`C50_RSCRIPT` names an Rscript that has C50, if `RSCRIPT` does not. `WEKA_JAR` names Weka's jar, which is
run with a JDK's `java`.

A job is a frame, its class numbers, and one string a split with a `1` for each training row and a `0` for
each test row. For each job and split, a peer gives its test `accuracy`, its `size` and the `seconds` that
it took to fit. C50 also gives the `mb` that it took.
"""

import json
import os
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from harness import run_r

_C50 = """
arguments <- commandArgs(TRUE)
modes <- list(c50 = list(), c50_rules = list(rules = TRUE), c50_boost = list(trials = 10))
invisible(C50::C5.0(iris[1:4], iris$Species))
answers <- lapply(arguments, function(stem) {
  x <- read.csv(paste0(stem, ".csv"), stringsAsFactors = TRUE, na.strings = "?")
  for (name in grep("^ordinal", names(x), value = TRUE)) x[[name]] <- as.ordered(x[[name]])
  y <- x$y
  x$y <- NULL
  lapply(modes, function(mode) lapply(strsplit(readLines(paste0(stem, ".splits")), ""), function(marks) {
    train <- marks == "1"
    rows <- x[train, ]
    took <- timed(fit <- do.call(C50::C5.0, c(list(quote(rows), quote(y[train])), mode)))
    c(list(accuracy = mean(predict(fit, x[!train, ]) == y[!train]), size = sum(fit$size)), took)
  }))
})
cat(jsonlite::toJSON(answers, auto_unbox = TRUE, digits = NA))
"""

_JRIP = """
import java.nio.file.*;
import java.util.*;
import weka.classifiers.rules.JRip;
import weka.core.Instances;

public class Run {
    public static void main(String[] stems) throws Exception {
        for (String stem : stems) {
            Instances all = new Instances(Files.newBufferedReader(Path.of(stem + ".arff")));
            all.setClassIndex(all.numAttributes() - 1);
            StringJoiner line = new StringJoiner(",", "[", "]");
            for (String marks : Files.readAllLines(Path.of(stem + ".splits"))) {
                Instances train = new Instances(all, 0), test = new Instances(all, 0);
                for (int i = 0; i < marks.length(); i++)
                    (marks.charAt(i) == '1' ? train : test).add(all.instance(i));
                JRip model = new JRip();
                long began = System.nanoTime();
                model.buildClassifier(train);
                double seconds = (System.nanoTime() - began) / 1e9, right = 0;
                for (int i = 0; i < test.numInstances(); i++)
                    if (model.classifyInstance(test.instance(i)) == test.instance(i).classValue()) right++;
                line.add("{\\"accuracy\\":" + right / test.numInstances() + ",\\"size\\":"
                    + (model.getRuleset().size() - 1) + ",\\"seconds\\":" + seconds + "}");
            }
            System.out.println(line);
        }
    }
}
"""


def _plain(frame, y):
    """Rename columns and levels, since both peers stumble over punctuation."""
    columns = {}
    for j, (_, cells) in enumerate(frame.items()):
        if cells.dtype.kind in "iuf":
            columns[f"number{j}"] = cells
        else:
            coded = cells.astype("category").cat
            names = [f"v{k:04}" for k in range(len(coded.categories))]
            columns[f"{'ordinal' if coded.ordered else 'category'}{j}"] = coded.rename_categories(names)
    return pd.DataFrame(columns).assign(y=pd.Categorical([f"y{k:04}" for k in y]))


def _write(jobs, folder):
    """Write each job as a CSV file, an ARFF file and its splits, and return their paths without endings."""
    stems = [str(Path(folder) / str(number)) for number in range(len(jobs))]
    for stem, (frame, y, splits) in zip(stems, jobs, strict=True):
        plain = _plain(frame, y)
        kinds = {
            name: "numeric" if name.startswith("number") else "{" + ",".join(cells.cat.categories) + "}"
            for name, cells in plain.items()
        }
        header = "".join(f"@attribute {name} {kind}\n" for name, kind in kinds.items())
        rows = plain.to_csv(index=False, header=False, na_rep="?")
        Path(f"{stem}.csv").write_text(",".join(plain.columns) + "\n" + rows)
        Path(f"{stem}.arff").write_text(f"@relation job\n{header}@data\n{rows}")
        Path(f"{stem}.splits").write_text("\n".join(splits) + "\n")
    return stems


def split_marks(n_rows, train):
    """Write a split as the peers take it."""
    return "".join(np.where(np.isin(np.arange(n_rows), train), "1", "0"))


def run_c50(jobs):
    """Return, for each job, the splits' results under `c50`, `c50_rules` and `c50_boost`."""
    with tempfile.TemporaryDirectory() as folder:
        return run_r(_C50, *_write(jobs, folder), rscript=os.environ.get("C50_RSCRIPT"))


def run_jrip(jobs):
    """Return, for each job, the splits' results under `ripper`. One Java process runs them all."""
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder) / "Run.java"
        source.write_text(_JRIP)
        jar = os.environ.get("WEKA_JAR", "/usr/share/java/weka.jar")
        command = ["java", "-XX:+UseSerialGC", "-cp", jar, source, *_write(jobs, folder)]
        done = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True)
    return [{"ripper": json.loads(line)} for line in done.stdout.splitlines()]
