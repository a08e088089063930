"""Compares the special functions with mpmath, and the gaussian_process sample with SciPy."""

import argparse
import re
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import mpmath
import numpy as np
import scipy.optimize
import scipy.stats
import torch

sys.path.insert(0, str(Path(__file__).parent.parent))
from harness import Driver, decode, encode

COUNT = 400
MOST_ULPS = {np.float32: 1, np.float64: 4}


def polygamma(n, x):
    """mpmath's own takes a step for each unit below 0, so the far ones are reflected first."""
    if x > -50:
        return mpmath.polygamma(n, x)
    part = x - mpmath.floor(x)
    periodic = mpmath.polygamma(n, part) - (-1) ** n * mpmath.polygamma(n, 1 - part)
    return periodic + (-1) ** n * mpmath.polygamma(n, 1 - x)


def erfc(x):
    return mpmath.erfc(max(min(x, 100), -100))


FUNCTIONS = [
    *(({"op": name}, getattr(mpmath, name)) for name in "tan asin acos atan erfinv".split()),
    *(({"op": name}, getattr(mpmath, name)) for name in "sinh cosh asinh acosh atanh".split()),
    ({"op": "erfc"}, erfc),
    ({"op": "log2"}, lambda x: mpmath.log(x, 2)),
    ({"op": "lgamma"}, lambda x: mpmath.loggamma(x).real),
    *(({"op": "polygamma", "n": n}, partial(polygamma, n)) for n in (0, 1, 2, 7, 40)),
    ({"op": "atan2"}, mpmath.atan2),
    ({"op": "hypot"}, mpmath.hypot),
]


def arguments(rng, dtype):
    """Of all magnitudes, ordinary ones, and those beside 1, 2, the poles and digamma's root."""
    info = np.finfo(dtype)
    signs = rng.choice((-1, 1), COUNT)
    anywhere = signs * 2 ** rng.uniform(info.minexp, info.maxexp - 1, COUNT)
    marks = rng.choice((1, -1, 2, -2, -7, 1.4616321449683622), COUNT)
    beside = marks + signs * 2 ** rng.uniform(-info.nmant, 0, COUNT)
    ordinary = [rng.uniform(-bound, bound, COUNT) for bound in (1, 30, 800)]
    return rng.permutation(np.concatenate([anywhere, beside, *ordinary])).astype(dtype)


def ulps(actual, exact, dtype, least_size):
    """Results that arithmetic may flush to 0 count by the spacing of the smallest normal one."""
    info = np.finfo(dtype)
    if mpmath.im(exact) != 0:
        return 0 if np.isnan(actual) else np.inf
    exact = mpmath.re(exact)
    if abs(exact) > info.max:
        return 0 if actual == float(mpmath.sign(exact)) * np.inf else np.inf
    if abs(exact) < info.tiny and actual == 0:
        return 0
    spacing = float(np.spacing(dtype(max(abs(exact), least_size, info.tiny))))
    return (
        float(abs(mpmath.mpf(float(actual)) - exact) / spacing) if np.isfinite(actual) else np.inf
    )


def worst_error(driver, call, exact, dtype):
    rng = np.random.default_rng(0)
    inputs = [arguments(rng, dtype) for _ in range(2 if call["op"] in ("atan2", "hypot") else 1)]
    feeds = [{**encode(torch.from_numpy(values)), "views": []} for values in inputs]
    options = dict.fromkeys(("lazy_reshape", "reuse_buffers", "fuse"), True)
    reply = driver.ask({"call": call, "inputs": feeds, "options": options, "dynamic": False})
    errors = []
    for actual, *point in zip(decode(reply["results"][0]).numpy(), *inputs, strict=True):
        x = point[0]
        is_gamma = call["op"] in ("lgamma", "polygamma")
        # The unit tests have the poles, at which mpmath raises.
        if is_gamma and x <= 0 and x == np.floor(x):
            continue
        if call["op"] == "erfinv" and abs(x) > 1:
            errors.append(0 if np.isnan(actual) else np.inf)
            continue
        # Between its poles, digamma has roots where only the absolute error can be small.
        least_size = 0.01 if call.get("n") == 0 and x < 0 else 0
        errors.append(
            ulps(actual, exact(*(mpmath.mpf(float(v)) for v in point)), dtype, least_size)
        )
    return max(errors)


def compare_functions(build):
    mpmath.mp.dps = 40
    driver = Driver(build / "tests/weft_oracle")
    for call, exact in FUNCTIONS:
        errors = {dtype: worst_error(driver, call, exact, dtype) for dtype in MOST_ULPS}
        passed = all(error <= MOST_ULPS[dtype] for dtype, error in errors.items())
        figures = "{:.2f} ulp in f32, {:.2f} in f64".format(*errors.values())
        print(*call.values(), f"is within {figures}{'' if passed else '  FAILED'}")
        yield passed


def compare_gaussian_process(build, work):
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 10, 120)
    y = np.cos(1.5 * x) + 0.2 * x + 0.3 * rng.normal(size=x.size)
    np.savetxt(work / "points.csv", np.stack([x, y], 1), delimiter=",")
    flags = ["--data", work / "points.csv", "--picture", work / "fit.svg"]
    printed = subprocess.check_output([build / "samples/gaussian_process", *flags], text=True)
    ours = [float(number) for number in re.findall(r": (\S+)\n", printed)]

    def loss(logs):
        length, amplitude, noise = np.exp(logs)
        kernel = amplitude**2 * np.exp(-0.5 * ((x[:, None] - x) / length) ** 2)
        covariance = kernel + noise**2 * np.eye(x.size)
        return -scipy.stats.multivariate_normal.logpdf(y - y.mean(), cov=covariance)

    settings = {"xatol": 1e-7, "fatol": 1e-10}
    fit = scipy.optimize.minimize(loss, [0, 0, -1], method="Nelder-Mead", options=settings)
    worst = np.abs(ours / np.array([*np.exp(fit.x), -fit.fun]) - 1).max()
    print(f"the fit and its likelihood are within {worst:.1e} of SciPy's")
    return worst < 1e-4


def main():
    parser = argparse.ArgumentParser(prog="./dev oracle science", description=__doc__)
    parser.add_argument("--build", type=Path, required=True, help=argparse.SUPPRESS)
    build = parser.parse_args().build
    with tempfile.TemporaryDirectory() as work:
        passed = [*compare_functions(build), compare_gaussian_process(build, Path(work))]
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
