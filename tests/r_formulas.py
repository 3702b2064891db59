"""Formulas whose designs must be R's, with made-up rows for them.

`r_formulas.json` holds R's answers: for each formula, a weighted sum of each column of
`model.matrix`, on the training rows and then on new rows. To write it again, with Rscript on the
path, run `python tests/r_formulas.py`.
"""

import json
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

ANSWERS = Path(__file__).with_suffix(".json")


def rows(first, n):
    """Made by arithmetic, and never to be changed: the files in `saved` rest on them too."""
    i = np.arange(first, first + n)
    stretch = 1.3 if first else 1  # New rows go past the training range of z.
    return pd.DataFrame(
        {
            "y": np.sin(i**3 * 0.1).round(4),
            "x": (5 + 4 * np.sin(i * 1.7) * (0.9 if first else 1)).round(3),
            "z": (2 * stretch * np.cos(i**2 * 0.3)).round(3),
            "k": i * 5 // 2 % 7,
            "spike": np.maximum(i * 7 % 23 - 9, 0),
            "flag": i % 5 < 2,
            "g": np.array(["q", "p", "r"])[i * 7 // 3 % 3],
            "digits": np.array(["10", "2", "3.5"])[i // 2 % 3],
            "h": pd.Categorical(np.array(["u", "v"])[i // 4 % 2], ["v", "u"]),
            "cyl": pd.Categorical(np.array([4, 6, 8])[i // 3 % 3]),
            "gap": pd.Categorical(np.array(["a", "c"])[i // 5 % 2], ["a", "b", "c"]),
            "o": pd.Categorical.from_codes(i**2 // 7 % 3, ["lo", "mid", "hi"], ordered=True),
            "o2": pd.Categorical.from_codes(i // 7 % 3, ["lo", "mid", "hi"], ordered=True),
        }
    )


def weights(n):
    return 1.5 + np.cos(np.arange(n) ** 2)


TRAINING, NEW = rows(0, 60), rows(60, 20)

# R's `predict` treats these as riata does.
ALSO_ON_NEW_ROWS = """
x %in% g; g %in% h; g + z %in% g; (x + z) %in% g; x %in% (g + h); x:z %in% g; x %in% g:h
x * z %in% g; x %in% g / z; x %in% g %in% h; x + z %in% (g + h)^2; x %in% (g + h - g); g / x
g / h / x; (g + h) / x; g / (x + z); g * h / x; x / g - x; (x + z + g)^2; (x + z + k + flag)^3
(x + g)^2 - x:g; x^2; (x + z)^2L; (x * z)^2; (x + g):(z + h); (x + z) * (g + h); g * h - g
g * h - g:h; g:h; g:h - 1; x:g + h - 1; 0 + g + h; g + 0; -1 + flag; x + -1; x - 1 + 1; x - 0
0 + x * g; (g - 1); x:flag; x:x; x + x; x - z; -z + x; x + + z; g:h + x; x + g:x + h:x; g:h + g:flag
g * h * x - g:h; x:g:h + x:g; o + x; o:x; x * o - 1; x + (z > 0); (g == 'p') * x; (x > 3 & z < 1)
(k %% 2); (!flag); I(x > 3 & z < 1); I(x > 7 | z < 0 & flag); I(!flag & x > 3); I(!x > 3)
I(flag == TRUE | k == 2); I(x + !flag); I(!k); I(k & flag); I(!!flag); I(!flag == (x > 3))
I(flag & T | F); I(-flag); I(-z^2); I(2^-z); I(2^k^0.5); I(-2^2 * x); I(x ** 2); I(1 / x / 2)
I(x - -z); I(flag * flag); I(k %% 3); I(-k %% 3); I(z %% -0.7); I(2 * k %% 3); I(k %/% 2)
I(3 * k %/% 2); I(k^2 %% 5); I(x / k %% 1.25 > 9); I(k %% 4 %/% 2); I(z %/% 0.25); I(k %% 2 == 0)
I(1L + k); I(.5 * x + 1e-1); I(k %in% 1:3); I(k %in% c(0, 5)); I(!k %in% 2:1); I(k %in% -1:2)
I(k %in% 1:2 * 3); I(k %in% 0.5:3); I(k + 1 %in% 1:3); I(g %in% c('p', 'nope')); I(!(g %in% 'q'))
I(cyl %in% c(4, 8)); I(o %in% 'hi'); I(k %in% c('1', '2')); I(digits %in% 2); I(flag %in% TRUE)
is.element(k, c(1:2, 6)); I(k %in% seq(0, 6, by=2)); I(k %in% seq(6, 0, length.out=3))
I(k %in% seq(from=1, to=4)); I(o > 'lo'); I(o <= 'mid'); I('mid' < o); I(o >= o2); I(o == o2)
I(o != 'hi'); I(o < 'hi' & flag); I(ordered(k) > 2); I(ordered(g, c('r', 'p', 'q')) < 'q')
I(as.ordered(h) > 'v'); I(factor(g, levels=c('q', 'r', 'p'), ordered=TRUE) >= 'r')
I(factor(o) > 'lo'); I(cut(x, c(0, 3, 6, 10), ordered_result=TRUE) > '(0,3]')
I(cut(x, c(0, 3, 10)) == '(0,3]'); I(g == 'p'); I(g != "q"); I(g > 'p'); I(h == 'u'); I(cyl == 6)
I(cyl == '6'); I(k == '2'); I(digits == 2); I(factor(k) == 2); I(gap == as.character(gap))
I(flag == 1); I(flag > (x > 3)); I(z > 0 & log(z) > 0); I(z <= 0 | log(z) > 0)
I(1 * ifelse(z > 0, log(z) > 0, FALSE)); log(x); log(x, 2); log(x, base=10); log(base=3, x=x)
log(x, k + 2); floor(log(10^k, 10)); log1p(k); exp(flag); sqrt(flag + k); abs(z); sign(z); trunc(z)
ceiling(z); floor(z); tanh(z); atan(z); asin(z / 3); acos(z / 3); expm1(z); log2(x); log10(x)
sin(pi * x); cos(x); tan(z / 2); base::exp(z); round(x); round(k / 2); round(x, 2)
round(z, digits=2); round(k / 20 + 0.05, 1); round(15 * k, -1); pmin(x, 4); pmax(x, z, k)
pmin(flag, z); pmax(log(z), -1, na.rm=TRUE); cbind(x, z); cbind(x, 2); cbind(a=x, b=flag)
I(cbind(x, z)^2); x + offset(z); offset(z) + offset(log(x)) + k; offset(flag) + x
ifelse(z > 0, x, 0); ifelse(k, x, z); ifelse(z > 0, 'up', 'down'); ifelse(g == 'p', 'z', g)
ifelse(flag, TRUE, x > 3); ifelse(test=flag, no=1, yes=x); ifelse(flag, 'none', as.character(h))
ifelse(x < 3, 'a', ifelse(x < 6, 'b', 'c')); ifelse(k > 0, 'a', 0); ifelse(z > 0, log(z), 0)
as.numeric(h); as.numeric(cyl); as.numeric(o); as.numeric(gap); as.numeric(factor(gap))
as.integer(z); as.numeric(digits); as.numeric(as.character(cyl)); as.numeric(flag)
as.numeric(factor(flag)); as.numeric(factor(k)); as.integer(o); as.numeric(x > 3); as.double(h)
as.numeric(factor(g)); as.numeric(cut(x, c(0, 3, 6, 10))); as.character(h); as.character(flag); I(h)
I(g); I(cyl); factor(k); as.factor(flag); factor(k > 2); factor(k, levels=6:0)
factor(g, c('r', 'q', 'p')); C(h); factor(g, labels=c('c', 'b', 'a'))
factor(k, 0:6, c('a', 'b', 'a', 'c', 'c', 'b', 'b')); factor(o); factor(k, labels='L')
factor(flag, c(TRUE, FALSE)); ordered(k); factor(cyl, levels=c('8', '4', '6')); relevel(h, 'u')
relevel(h, 2); relevel(cyl, ref='8'); relevel(cyl, 2); relevel(factor(g), ref=3)
relevel(factor(k), ref='3'); relevel(factor(k + 1), 4); as.numeric(relevel(cyl, 3))
cut(x, c(10, 0, 4)); cut(x, c(0, 4, 10), c('b', 'a')); cut(x, c(0, 4, 7, 10), FALSE)
cut(x, c(0, 4, 7, 10), labels=F); cut(k, c(0, 2, 6), include.lowest=TRUE)
cut(k, c(0, 2, 7), right=F); cut(k, c(0, 2, 6), NULL, TRUE, FALSE); cut(z, c(-Inf, 0, Inf))
cut(k, seq(-1, 7, 2)); cut(k, -1:6); cut(x, breaks=c(0, 3, 6, 10), labels=c('a', 'b', 'a'))
cut(x, c(0, 5, 10), dig.lab=1); poly(z, 1); poly(z); poly(z, 4); poly(z, degree=2)
poly(z, 3, raw=TRUE); poly(z, 2, raw=T); poly(k, 6); poly(x, z, degree=2)
poly(x, z, k, degree=3, raw=TRUE); poly(cbind(x, z), degree=2); poly(x, z); poly(z + 2000, 3)
poly(z, 2):g; poly(z, 2) * poly(x, 2); poly(log(x), 2); poly(z, 2L); scale(z); scale(z, FALSE)
scale(z, scale=F); scale(z, center=1); scale(cbind(x, z)); scale(flag); scale(z, FALSE, FALSE)
scale(z):g; bs(z); bs(z, 5); bs(z, df=6, degree=2); bs(z, knots=c(1, -1)); bs(z, knots=c(0, 0, 1))
bs(z, knots=0); bs(z, NULL, c(-1, 1), 1); bs(z, 6, NULL, 3, TRUE); bs(z, df=5, intercept=TRUE) - 1
bs(z, degree=1); bs(z, df=5, Boundary.knots=c(-3, 3)); bs(z, df=5, Boundary.knots=c(1.5, -1))
bs(z, knots=-1:1); bs(z, 5, NULL, 2, FALSE, c(-3, 3)); bs(spike, df=6); bs(-spike, df=8)
splines::bs(z, df=4); bs(k, 9); bs(z, knots=c(0, 0, 0, 0)); bs(z, knots=quantile(z, c(0.3, 0.6)))
ns(z); ns(z, 1); ns(z, 2); ns(z, 3); ns(z, df=6); ns(z, knots=c(1, -1)); ns(z, knots=c(0, 0, 1))
ns(z, 4, intercept=TRUE) - 1; ns(z, 2, NULL, TRUE); ns(z, df=3, Boundary.knots=c(-1, 1))
ns(spike, 4); ns(-spike, 6); ns(z, 3) * g; splines::ns(log(x), 2); ns(z, 3, intercept=TRUE)
ns(z, 5, intercept=T)
"""

# R's `predict` would summarise the new rows afresh, or could not take them.
ON_TRAINING_ROWS = """
I(x - min(x, 0)); I(x - min(x, z)); I(x / max(z, 1, k)); I(x / sum(x, 1)); I(x / sum(flag))
I(x - mean(x)); I(x - mean(x, 0.1)); I(x - mean(x, trim=0.26)); I(x - mean(x, 0.5))
I(x - mean(flag)); I(x - mean(log(z), na.rm=TRUE)); I(x - median(x)); I(x - median(x, TRUE))
I(x / sd(x)); I(x / var(x)); I(x / sd(x, na.rm=T)); I(x - max(log(z), na.rm=TRUE))
I(x - mean(c(x, z))); I(x - quantile(x, 0.3)); I(x - quantile(x, probs=0.9, names=FALSE))
I(x - sum(quantile(x))); I(x - quantile(x, 0.31, type=1)); I(x - quantile(x, 0.25, type=2))
I(x - quantile(x, 0.31, type=3)); I(x - quantile(x, 0.31, type=4)); I(x - quantile(x, 0.31, type=5))
I(x - quantile(x, 0.31, type=6)); I(x - quantile(x, 0.31, type=8)); I(x - quantile(x, 0.31, type=9))
I(x > median(x)); cut(x, 4); cut(k, 3); cut(k, 6, right=FALSE); cut(x, 3, labels=FALSE)
cut(x, 2, c('lo', 'hi')); cut(x, quantile(x), include.lowest=TRUE)
cut(x, c(-Inf, quantile(x, 1:2 / 3), Inf)); cut(x, quantile(x, seq(0, 1, 0.1)), include.lowest=TRUE)
bs(z, df=4, Boundary.knots=range(z) * 2); scale(z, 1, 2); scale(cbind(x, z), c(1, 2), c(3, 4))
I(scale(x)^2); poly(scale(x), 2); bs(poly(z, 1), 4)
"""


def cases(text):
    return [case.strip() for line in text.strip().splitlines() for case in line.split(";")]


_SCRIPT = """
library(splines)
options(contrasts=c("contr.treatment", "contr.treatment"), warn=-1)
read <- function(file) within(read.csv(file, colClasses=c(digits="character")), {
  flag <- flag == "True"; h <- factor(h, c("v", "u")); cyl <- factor(cyl)
  gap <- factor(gap, c("a", "b", "c"))
  o <- ordered(o, c("lo", "mid", "hi")); o2 <- ordered(o2, c("lo", "mid", "hi"))
})
sums <- function(frame) {
  design <- model.matrix(terms(frame), frame)
  design <- cbind(design[, colnames(design) != "(Intercept)", drop=FALSE], model.offset(frame))
  I(unname(colSums(design * (1.5 + cos((seq_len(nrow(design)) - 1)^2)))))
}
answers <- sapply(readLines("cases.txt"), simplify=FALSE, function(right) {
  frame <- model.frame(as.formula(paste("y ~", right)), read("training.csv"), na.action=na.fail)
  new <- tryCatch(
    sums(model.frame(terms(frame), read("new.csv"), xlev=.getXlevels(terms(frame), frame))),
    error=function(error) NULL)
  list(intercept=attr(terms(frame), "intercept") == 1, training=sums(frame), new=new)
})
cat(jsonlite::toJSON(answers, digits=I(11), auto_unbox=TRUE))
"""

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        TRAINING.to_csv(Path(folder, "training.csv"), index=False)
        NEW.to_csv(Path(folder, "new.csv"), index=False)
        listed = cases(ALSO_ON_NEW_ROWS) + cases(ON_TRAINING_ROWS)
        Path(folder, "cases.txt").write_text("\n".join(listed) + "\n")
        Path(folder, "script.R").write_text(_SCRIPT)
        answers = json.loads(subprocess.check_output(["Rscript", "script.R"], cwd=folder))
    for right in cases(ON_TRAINING_ROWS):
        del answers[right]["new"]
    lines = [f"{json.dumps(right)}: {json.dumps(own)}" for right, own in answers.items()]
    ANSWERS.write_text("{\n" + ",\n".join(lines) + "\n}\n")
