"""Run with riata 0.1.0, it writes this folder's files: fits that tell "a" from "a "."""

from pathlib import Path

import riata

ROWS = {"g": ["a", "a ", "b "] * 4, "y": [1.0, 2, 4] * 4, "event": [1] * 12, "x": range(12)}

if __name__ == "__main__":
    folder = Path(__file__).parent
    riata.save(riata.fit_glm("y ~ g", ROWS), folder / "levels.riata")
    classes = riata.fit_path("g ~ y", ROWS, family="multinomial", lambdas=[0.001])
    riata.save(classes.at(0.001), folder / "classes.riata")
    strata = riata.fit_glm("Surv(y, event) ~ x", ROWS, family="cox", strata="g")
    riata.save(strata, folder / "strata.riata")
