"""What the audit does to public tables, with known traps and without. Needs R and `FOLDWISE_DATA`."""

from harness import show
from public_tables import FILES, R_AMOUNTS, R_CLASSES, SKLEARN, data_file, public_table, r_frame

from foldwise.core.options import Options
from foldwise.study.prepare import examine

MORE_CLEAN = {
    "datasets::mtcars": "mpg",
    "datasets::swiss": "Fertility",
    "datasets::ToothGrowth": "len",
    "datasets::warpbreaks": "breaks",
    "datasets::faithful": "waiting",
    "datasets::trees": "Volume",
    "datasets::chickwts": "weight",
    "datasets::esoph": "ncases",
    "datasets::attitude": "rating",
    "datasets::LifeCycleSavings": "sr",
    "datasets::InsectSprays": "count",
    "datasets::morley": "Speed",
    "MASS::crabs": "sp",
    "MASS::cats": "Sex",
    "MASS::Melanoma": "status",
    "MASS::UScrime": "y",
    "MASS::UScereal": "calories",
    "MASS::painters": "School",
    "MASS::whiteside": "Gas",
    "MASS::mcycle": "accel",
    "MASS::shuttle": "use",
    "MASS::Insurance": "Claims",
}


def actions(data, target, **options):
    """List what the audit did, other than make a note."""
    findings = examine(data, target, Options(**options)).audit.findings
    return [f"{f.action} {', '.join(f.columns) or 'rows'}" for f in findings if f.action != "noted"]


def main():
    known = {name: actions(data_file(name), target) for name, target in FILES.items()}
    players = data_file("mlb").with_suffix(".txt")
    known["mlb"] = actions(players, "Position", names="Name,Team,Position,Height,Weight,Age")
    show([{"table": name, "actions": "; ".join(done) or "none"} for name, done in known.items()])

    clean = {name: actions(*public_table(name)) for name in (*SKLEARN, *R_CLASSES, *R_AMOUNTS)}
    clean |= {name: actions(r_frame(name), target) for name, target in MORE_CLEAN.items()}
    touched = [{"table": name, "actions": "; ".join(done)} for name, done in clean.items() if done]
    print(f"The audit acted on {len(touched)} of {len(clean)} clean tables.")
    if touched:
        show(touched)


if __name__ == "__main__":
    main()
