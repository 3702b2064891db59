"""Many correlated regressors: which methods find the ones that matter?

The data are simulated, so the truth is known. There are 8 blocks of 5 columns, each block five
noisy measurements of one quantity, and only the first two blocks affect y.
"""

from functools import partial

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

import riata

rng = np.random.default_rng(1)
blocks = np.repeat(list("abcdefgh"), 5)
values = np.repeat(rng.standard_normal((150, 8)), 5, axis=1) + 0.35 * rng.standard_normal((150, 40))
X = pd.DataFrame(values, columns=[f"{block}{j % 5 + 1}" for j, block in enumerate(blocks)])
y = 0.4 * values[:, :5].sum(axis=1) - 0.3 * values[:, 5:10].sum(axis=1) + rng.normal(0, 2, 150)

methods = {
    "least squares": riata.fit_glm,
    "lasso": lambda X, y: riata.cv_path(X, y).at("min"),
    "elastic net": lambda X, y: riata.cv_path(X, y, l1_ratio=0.2).at("min"),
    "group lasso": lambda X, y: riata.cv_path(X, y, groups=blocks).at("min"),
    "best columns": riata.best_model,
    "best blocks": partial(riata.best_model, groups=blocks),
}
models = {name: method(X, y) for name, method in methods.items()}
for name, model in models.items():
    true = sum(column[0] in "ab" for column in model.selected)
    print(f"{name}: {true} of the 10 true columns, and {len(model.selected) - true} others")

comparison = riata.compare(methods, X, y, folds=10)
print(f"\n{comparison}")

left, right = plt.subplots(1, 2, figsize=(11, 4.5), layout="constrained")[1]
shown = {name: models[name] for name in ("lasso", "elastic net", "best columns")}
riata.plot_coefficients(shown, left, top=14)
comparison.plot(right)
plt.show()
