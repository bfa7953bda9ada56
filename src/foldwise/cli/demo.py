"""`foldwise demo`."""

from argparse import Namespace

from sklearn.datasets import load_breast_cancer

from foldwise.cli.compare import run_study
from foldwise.study.warming import compile_the_rest


def run(arguments: Namespace) -> None:
    bundle = load_breast_cancer(as_frame=True)
    table = bundle.data.assign(diagnosis=bundle.target_names[bundle.target])
    run_study(table, "diagnosis", arguments, None if arguments.learners else compile_the_rest)
