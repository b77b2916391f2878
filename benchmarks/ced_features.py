"""How far our features agree with the dev files that Jiang et al. marked with web APIs and spaCy.

    python benchmarks/ced_features.py --data DIR --authors DIR [--rows N]

The authors' files are named as in ende_majority_dev.tox.tsv, and come from conanjgz/critical-error-detection-for-MT.
For a sentiment model of two classes, it also prints the neutral band that would agree best.
"""

import argparse
from itertools import combinations, islice
from pathlib import Path

import numpy as np
from sklearn.metrics import cohen_kappa_score

from causalbert.core.cards import table
from causalbert.core.workspace import Workspace
from causalbert.finetune.critical_errors.data import Data, pair_in_name
from causalbert.finetune.critical_errors.extraction import Extractor
from causalbert.finetune.critical_errors.features import FEATURES
from causalbert.finetune.critical_errors.segments import Part
from causalbert.finetune.critical_errors.settings import DataSettings, ExtractionSettings

FILES = {".tox": "tox", ".sen": "sen", ".date": "dat"}
# A band this wide clips nothing, so a score is the log-odds over 100.
UNCLIPPED = ExtractionSettings(neutral_log_odds=[-20, 20]).cuts


def their_mark(feature, text):
    return next((token for token in FEATURES[feature].tokens if f"<{token[1:-1].lower()}>" in text), "none")


def our_mark(feature, value, cuts):
    if feature == "dat":
        return "[DAT]" if any(name == "DAT" for _, _, name in value) else "none"
    return cuts.leading_token(FEATURES[feature].kind, value) or "none"


def best_band(log_odds, theirs):
    def kappa(band):
        return cohen_kappa_score(theirs, np.array(FEATURES["sen"].tokens)[np.digitize(log_odds, band)])

    return max(combinations(range(-8, 9), 2), key=kappa)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--authors", type=Path, required=True)
    parser.add_argument("--rows", type=int, default=1000, help="How many of each file's first rows to compare.")
    parser.add_argument("--workspace", type=Path, default=Path("workspace"))
    arguments = parser.parse_args()
    workspace, data = Workspace(arguments.workspace), Data.read(DataSettings(data=arguments.data), ["dev"])
    extractor, rows = Extractor(workspace, ExtractionSettings().cuts), []
    for path in sorted(arguments.authors.glob("*.tsv")):
        pair, feature = pair_in_name(path), FILES[path.suffixes[-2]]
        part, marked = (
            Part.of(islice(data.parts[pair]["dev"].rows.values(), arguments.rows), pair),
            Part.read(path, pair),
        )
        kind = FEATURES[feature].kind
        origins = extractor.origins(kind, part, {})
        for side, values in extractor.values(kind, part, origins).items():
            theirs = np.array([their_mark(feature, marked.rows[key].values[side]) for key in part.rows])
            ours = np.array([our_mark(feature, value, extractor.cuts) for value in values])
            unmarked, band = "[SEN_NEU]" if feature == "sen" else "none", ""
            if feature == "sen" and np.any(
                (wide := Extractor(workspace, UNCLIPPED).values(kind, part, origins)[side]) != values
            ):
                band = "{} to {}".format(*best_band(100 * np.array(wide), theirs))
            counts = [int((marks != unmarked).sum()) for marks in (theirs, ours)]
            agreement = [f"{np.mean(theirs == ours):.1%}", f"{cohen_kappa_score(theirs, ours):.2f}"]
            rows.append([pair, feature, side, len(part), *counts, *agreement, band])
    print(table(["Pair", "Feature", "Side", "Rows", "They mark", "We mark", "Same", "Kappa", "Best band"], rows))


if __name__ == "__main__":
    main()
