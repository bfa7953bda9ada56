"""Run every timing in turn, and print its table.

    python benchmarks/run.py [--pycaret PYTHON] [--autogluon PYTHON] [NAME ...]

docs/performance.md says what to install. Each PYTHON belongs to an environment that has that peer.
"""

import argparse
import subprocess
import sys
from pathlib import Path

SCRIPTS = {
    "forest": ["forest_speed.py"],
    "trees": ["trees_speed.py"],
    "rules": ["rules_speed.py"],
    "knn": ["knn_speed.py"],
    "lasso": ["lasso_speed.py"],
    "survival": ["survival_speed.py"],
    "text": ["text_speed.py"],
    "study": ["study_speed.py"],
    "shapes": ["shapes.py"],
    "read": ["reading.py", "--parts", "speed"],
    "audit": ["audit_speed.py"],
    "report": ["report_cost.py"],
    "start": ["start_up.py"],
    "scale": ["scale.py"],
    "release": ["against_release.py", "compare", "long", "compile"],
    "features": ["features_cost.py"],
    "stream": ["using_cost.py", "stream"],
    "sql": ["using_cost.py", "sql"],
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "names", nargs="*", metavar="NAME", help=f"{', '.join(SCRIPTS)}, pycaret, boost, reasons or blend"
    )
    parser.add_argument("--pycaret", metavar="PYTHON")
    parser.add_argument("--autogluon", metavar="PYTHON")
    arguments = parser.parse_args()
    scripts = dict(SCRIPTS)
    if arguments.pycaret:
        scripts["pycaret"] = ["study_speed.py", "--pycaret", arguments.pycaret]
    if arguments.autogluon:
        scripts["boost"] = ["boost_speed.py", arguments.autogluon]
        scripts["reasons"] = ["reasons_speed.py", arguments.autogluon]
        scripts["blend"] = ["study_accuracy.py", arguments.autogluon]
    if unknown := set(arguments.names) - set(scripts):
        parser.error(f"cannot run {', '.join(unknown)}")
    failed = []
    for name in arguments.names or scripts:
        print(f"## {name}\n", flush=True)
        script, *options = scripts[name]
        if subprocess.run([sys.executable, Path(__file__).with_name(script), *options]).returncode:
            failed.append(name)
    if failed:
        sys.exit(f"Failed: {', '.join(failed)}")


if __name__ == "__main__":
    main()
