"""Wrote this folder, with riata 0.1.0 and formulaic 1.2.2. It is kept as a record: do not run it.

Each file is a ridge fit, so that every column counts, on the made-up rows of `r_formulas.py`.
"""

import json
from pathlib import Path

import numpy as np
from r_formulas import NEW, TRAINING, cases

import riata

edges, two, T, var, chosen = [0, 3, 6, 10], 2, 4.5, 0.25, np.array(["p", "r"])
TERMS = {
    "operators": """
        I(o > 'lo'); I(o <= o2); I(cyl > 4); I(cyl * x); I(g == 'p'); I(g >= 'q'); I(x > T)
        I(k != 2); ifelse(k == '2', x, z); ifelse(factor(g) == 'p', x, z); I(g + h); I(var * x)
        I((x > 3) & (z < 1) | ~flag); I(flag & 1); I(flag | flag == (x > 3)); I(log(z) > 0)
        I(2 * k % 3); I(3 * k // 2); I(-z^2); I(flag + flag); I(cyl); I(h); I(pi * x - Inf^-1)
        I(cbind(x, z) * c(1, 2)); I(cbind(x, z) + [1, 2]); I((o > 'lo') * (x - mean(x)) * scale(z))
    """,
    "elementwise": """
        abs(z); sign(z); round(x); round(k / 20 + 0.05, 1); round(x, decimals=1); floor(z); ceil(z)
        ceiling(x); sqrt(x); exp(z); exp(flag); expm1(z); log(x); log(x, 2); log(x, base=3); log2(x)
        log10(x); log1p(k); log(cyl); sin(z); cos(z); tan(z / 3); pmin(x, 4)
        pmax(x, z, k); pmax(flag, x > 7); pmax(g, 'q'); ifelse(flag, cyl, 0); ifelse(flag, h, 'w')
        as.numeric(cyl); as.numeric(digits); as.numeric(factor(k)); as.numeric(flag); cbind(x, cyl)
        Surv(x, k); np.arcsinh(z); np.clip(z, -1, 1); np.isin(g, chosen); np.where(flag, x, np.e)
        np.power(x, two); np.maximum(z, 0); np.tanh(z); z.clip(0, 1); x.round(1); offset(log(x))
    """,
    "summaries": """
        I(x - min(x, 0)); I(x / max(x, 0)); I(x - mean(x, 0)); I(x / sum(flag)); I(x - median(x))
        I(x - quantile(x, 0.3)); I(x - quantile(x, q=0.3, method='lower')); I(x / sd(x))
        max(cbind(x, z), 1); mean(cbind(x, z), axis=1); I(cbind(x, z) - mean(cbind(x, z), 0))
        I(x / x.std()); I(x / x.var() + z.min() * k.sum()); I(x / np.std(x)); I(x > median(x))
        I(x - log(mean(x), 2)); I(x - pmin(max(z), min(x))); I(x - mean(scale(z)^2))
        I(x * mean(o > 'lo')); I(x * (mean(x) > 1)); I(x - pmax(max(z))); I(g == max(g))
    """,
    "factors": """
        factor(k); as.factor(flag); C(cyl); C(g, ['r', 'q', 'p']); factor(k > 2); factor(gap)
        factor(g, levels=c('r', 'q', 'p')); factor(x=cyl, levels=c('8', '4', '6')); factor(o)
        relevel(g, 'r'); relevel(factor(k), 2); relevel(k, ref=two); relevel(o, 'hi')
        relevel(cyl, 8); cut(x, 4); cut(x, edges); cut(k, c(0, 2, 7), FALSE); cut(cyl, 2)
        cut(k, [0, 2, 2, Inf], right=FALSE); cut(x, quantile(x, [0, .5, 1]) + [-1, 0, 1])
        cut(k, breaks=(-1, 3, 3.0001, 6), right=two > 1); np.isin(relevel(g, 'r'), ['p'])
    """,
    "polynomials": """
        poly(z); poly(z, 4); poly(z, degree=two); poly(z, 1 + two); poly(z, 3, raw=TRUE)
        poly(z, 2, TRUE); poly(log(x), degree=2); poly(cyl, 2); poly(scale(x), 2):g
        poly(digits, 2); poly(k, 6)
        scale(z); scale(z, FALSE); scale(z, scale=FALSE); scale(z, 1, 2); scale(z, ddof=0)
        scale(data=x, center=3); scale(cbind(x, z)); scale(cbind(x, z), [1, 2], 3); scale(flag)
        scale(z, FALSE, FALSE); center(z); center(cbind(x, k)); scale(x, mean(z), sd(z))
    """,
    "b_splines": """
        bs(z); bs(z, 5); bs(z, df=6, degree=two); bs(z, knots=c(1, -1)); bs(z, knots=[0, 0, 1])
        bs(z, None, [0], 1, TRUE); bs(z, 5, None, 3, FALSE, -3, 3); bs(z, df=3, degree=0)
        bs(z, df=5, include_intercept=TRUE); bs(z, df=5, lower_bound=-1, upper_bound=1)
        bs(spike, df=6); bs(-spike, df=8); bs(k, knots=[0, 3, 6]); bs(z, knots=[-5, 0, 2.2])
        bs(z, df=5, extrapolation='clip'); bs(z, df=5, extrapolation='zero')
        bs(k, df=5, extrapolation='raise'); bs(k, df=5, extrapolation='na')
        bs(z, knots=[1, -1, 2.2], extrapolation='zero'); bs(z, knots=quantile(z, [.3, .6]))
    """,
    "cubic_splines": """
        cr(z, df=3); cr(z, df=6); cr(z, knots=[1, -1]); cr(z, 4, None, -1, 1)
        cr(z, df=4, constraints='center'); cr(z, df=3, constraints=[1, 2, 0, 1]); cr(spike, 4)
        cr(z, df=4, extrapolation='clip'); cr(z, df=4, extrapolation='zero'); cr(z, 4, cyclic=TRUE)
        cc(z, df=1); cc(z, df=2); cc(z, knots=[1]); cc(z, df=3); cc(z, df=6); cc(z, 4, None, -1, 1)
        cc(z, df=4, constraints='center'); cc(z, df=1, constraints='center')
        cc(z, df=4, extrapolation='clip'); cc(z, df=4, extrapolation='zero')
    """,
}
RESPONSES = {
    "survival": ("Surv(x, k > 1) ~ z", "cox"),
    "intervals": ("Surv(x - 1, x + k, flag) ~ z", "cox"),
    "ranked_response": ("o > 'lo' ~ z", "binomial"),
    "coded_response": ("as.numeric(cyl) ~ z", "gaussian"),
}

if __name__ == "__main__":
    assert riata.__version__ == "0.1.0"
    folder, faces = Path(__file__).parent, {}
    fits = {name: ("y ~ " + " + ".join(cases(own)), "gaussian") for name, own in TERMS.items()}
    for name, (formula, family) in (fits | RESPONSES).items():
        path = riata.fit_path(formula, TRAINING, family=family, l1_ratio=0, lambdas=[1])
        model = path.at(1)
        riata.save(model, folder / f"{name}.riata")
        faces[name] = {
            "feature_names": model.feature_names,
            "predicted": model.predict(NEW).tolist(),
            "deviance": riata.assess(model, NEW).deviance,
        }
    lines = [f"{json.dumps(name)}: {json.dumps(own)}" for name, own in faces.items()]
    (folder / "faces.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")
