import gc
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import cvxpy as cp
import numpy as np
import pytest
from scipy import sparse
from scipy.special import logsumexp
from sklearn.linear_model import LogisticRegression

from dialasso.linear import conjugate, factor
from dialasso.linear.expansion import expand
from dialasso.linear.matrices import Dense, Design, Sparse
from dialasso.linear.path import StoppedShort, fit_path
from dialasso.linear.penalties import ElasticNet, GroupLasso, L1Inf, Lasso, Ridge, SparseGroupLasso
from dialasso.linear.unregularized import fit_unregularized
from linear.definitions import GROUPS, name, penalties, problem, written_out

pytestmark = pytest.mark.filterwarnings("error::dialasso.linear.path.StoppedShort")


def check_against_cvxpy(X, y, penalty, weights=None, factors=None):
    n_scores = 1 if y.max() == 1 else y.max() + 1
    W, b = cp.Variable((n_scores, X.shape[1])), cp.Variable((1, n_scores))
    scores = X @ W.T + np.ones((len(X), 1)) @ b
    if n_scores == 1:
        scores = cp.hstack([np.zeros((len(X), 1)), scores])
    losses = cp.log_sum_exp(scores, axis=1) - scores[np.arange(len(y)), y]
    shares = np.full(len(y), 1 / len(y)) if weights is None else weights / weights.sum()
    options = dict(n_lambdas=5, min_ratio=0.02, sample_weight=weights, class_factors=factors)
    paths = [fit_path(matrix, y, penalty, **options) for matrix in (X, sparse.csr_array(X))]
    cost = written_out(penalty, W, np.ones(n_scores) if factors is None else factors)
    for k in (1, 4):
        objective = shares @ losses + paths[0].lambdas[k] * cost
        best = cp.Problem(cp.Minimize(objective)).solve(cp.CLARABEL, canon_backend="SCIPY")
        for path in paths:
            W.value, b.value = path.coef(k), path.intercept(k)[None]
            assert path.gaps[k] <= 1e-6
            assert -1e-7 <= 1 - best / objective.value <= path.gaps[k] + 1e-7


def objectives(path, X, y):
    """Of the lasso."""
    for k, strength in enumerate(path.lambdas):
        scores = X @ path.coef(k).T + path.intercept(k)
        scores = np.hstack([0 * scores, scores]) if scores.shape[1] == 1 else scores
        losses = logsumexp(scores, axis=1) - scores[np.arange(len(y)), y]
        yield losses.mean() + strength * np.abs(path.coef(k)).sum()


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("penalty", penalties(GROUPS), ids=name)
def test_agrees_with_cvxpy_given_weights_and_class_factors(penalty, n_classes):
    X, y = problem(n_classes)
    weights = np.random.default_rng(1).integers(0, 4, len(y)).astype(float)
    factors = np.array([0.5, 1, 2] if n_classes == 3 else [1.5])
    check_against_cvxpy(X, y, penalty, weights, factors)


@pytest.mark.parametrize("groups", [None, np.random.default_rng(0).integers(7, size=(4, 8))])
@pytest.mark.parametrize("kind", [GroupLasso, L1Inf, SparseGroupLasso])
def test_groups_across_classes_agree_with_cvxpy(kind, groups):
    check_against_cvxpy(*problem(4), kind(groups))


@pytest.mark.parametrize("penalty", [*penalties(GROUPS), L1Inf()], ids=name)
def test_blocks_of_the_hessian_alone_agree_with_cvxpy(penalty, monkeypatch):
    monkeypatch.setattr(conjugate, "FIRST_STEPS", 0)
    X, y = problem(3)
    X[:, 5], X[:, 6] = X[:, 0], X[:, 1] * (1 + 1e-3 * X[:, 7])
    check_against_cvxpy(X, y, penalty)


def test_nearly_collinear_columns_take_few_steps(monkeypatch):
    monkeypatch.setattr("dialasso.linear.path.MAX_ROUNDS", 4)
    monkeypatch.setattr(conjugate, "MAX_STEPS", 40)
    X, y = problem(3, 300)
    X = np.repeat(X, 5, axis=1) * np.random.default_rng(0).normal(1, 0.01, (300, 40))
    assert fit_path(sparse.csr_array(X), y, n_lambdas=12, min_ratio=1e-3).converged.all()


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("mix", [0, 0.5, 1])
def test_agrees_with_scikit_learn(mix, n_classes):
    X, y = problem(n_classes, 150)
    labels = np.array(["b", "c", "a"])[y]
    path = fit_path(X, labels, ElasticNet(mix), [0.02], tol=1e-12)
    theirs = LogisticRegression(
        C=1 / (0.02 * len(y)), l1_ratio=mix, solver="saga", tol=1e-10, max_iter=9999, random_state=0
    ).fit(X, labels)
    np.testing.assert_array_equal(path.classes, theirs.classes_)
    np.testing.assert_allclose(path.coef(0), theirs.coef_, atol=1e-4)
    np.testing.assert_allclose(path.intercept(0), theirs.intercept_, atol=1e-4)


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("index", range(6), ids=[name(p) for p in penalties(None)])
def test_implicit_design_fits_as_the_spelled_out_one(index, n_classes):
    X, y = problem(n_classes, 120, 4)
    design = expand(X)
    penalty, spelled = penalties(design.terms.base)[index], design.toarray()
    ours, plain = (fit_path(M, y, penalty, n_lambdas=4, min_ratio=0.2) for M in (design, spelled))
    np.testing.assert_allclose(ours.lambdas, plain.lambdas)
    scores = [spelled @ path.coef(3).T + path.intercept(3) for path in (ours, plain)]
    np.testing.assert_allclose(*(np.diff(s) if n_classes > 2 else s for s in scores), atol=0.01)


def test_both_solvers_agree_on_a_wide_design_and_one_takes_over_from_the_other(monkeypatch):
    X, y = problem(2, 200, 20)
    design = expand(X)
    newton = fit_path(design, y, n_lambdas=12)
    assert np.count_nonzero(newton.coef(-1)) > 50
    monkeypatch.setattr(factor, "CAPACITY", 30)
    both = fit_path(design, y, n_lambdas=12)
    np.testing.assert_allclose(*(list(objectives(p, design, y)) for p in (newton, both)), 1e-6)


def test_more_classes_than_vector_lanes():
    X, y = problem(2, 200)[0], np.arange(200) % 19
    paths = [fit_path(M, y, n_lambdas=3, min_ratio=0.2) for M in (X, sparse.coo_matrix(X))]
    np.testing.assert_allclose(*(list(objectives(path, X, y)) for path in paths), rtol=1e-6)


@pytest.mark.parametrize("penalty", [p for p in penalties(GROUPS) if p != Ridge()], ids=name)
def test_the_grid_starts_at_the_least_lambda_that_selects_nothing(penalty):
    path = fit_path(*problem(3), penalty, n_lambdas=2, min_ratio=0.99)
    assert not path.coef(0).any()
    assert path.coef(1).any()


def test_lambdas_keep_the_order_they_were_given_in():
    X, y = problem(2)
    shuffled, ordered = (
        fit_path(X, y, Lasso(), [0.01, 9, 0.1]),
        fit_path(X, y, Lasso(), [9, 0.1, 0.01]),
    )
    assert shuffled.lambdas.tolist() == [0.01, 9, 0.1]
    np.testing.assert_array_equal(shuffled.coef(0), ordered.coef(2))


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("penalty", penalties(None), ids=name)
def test_separable_data_with_constant_and_identical_columns(penalty, n_classes):
    y = np.arange(30) % n_classes
    x = y + np.random.default_rng(0).uniform(0, 0.5, 30)
    X = np.column_stack([x, x, np.full(30, 0.1), np.zeros(30)])
    for matrix in (X, sparse.csr_array(X)):
        path = fit_path(matrix, y, penalty, n_lambdas=8, min_ratio=1e-5)
        scores = X @ path.coef(-1).T + path.intercept(-1)
        assert ((scores[:, 0] > 0 if n_classes == 2 else scores.argmax(axis=1)) == y).all()
        np.testing.assert_allclose(path.coef(-1)[:, 2:], 0, atol=1e-6)


@pytest.mark.parametrize("penalty", penalties(None), ids=name)
@pytest.mark.parametrize("kind", [np.asarray, expand, sparse.csr_array])
def test_with_nothing_to_learn_from_the_intercept_is_the_prior(kind, penalty):
    path = fit_path(kind(np.full((28, 2), 0.3)), np.arange(28) % 4 > 0, penalty, n_lambdas=3)
    assert len(path.lambdas) == 3
    assert not path.coef(2).any()
    assert path.intercept(2) == pytest.approx(np.log(3))


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("unit", [1e-8, 1e8])
@pytest.mark.parametrize("kind", [np.asarray, sparse.csr_array])
def test_units_and_offsets_do_not_matter(kind, unit, n_classes):
    X, y = problem(n_classes)
    plain, moved = (fit_path(M, y, n_lambdas=4) for M in (X, kind((X + 1e4) * unit)))
    np.testing.assert_allclose(moved.coef(3) * unit, plain.coef(3), atol=1e-3)


def test_stopping_short_is_reported(monkeypatch):
    monkeypatch.setattr(conjugate, "FIRST_STEPS", 0)
    monkeypatch.setattr(conjugate, "MAX_STEPS", 0)
    with pytest.warns(StoppedShort, match="2 of 3"):
        path = fit_path(*problem(3), n_lambdas=3)
    assert path.converged.tolist() == [True, False, False]
    assert path.gaps[2] > 0.1


@pytest.mark.parametrize("n_classes", [2, 3])
def test_enough_sees_each_fit_from_the_largest_lambda_down_and_ends_the_path(n_classes):
    X, y = problem(n_classes)
    seen, grid = [], [0.001, 0.02, 0.1, 0.01, 0.05]

    def enough(coef, intercept):
        seen.append((coef.copy(), intercept.copy()))
        coef[:], intercept[:] = np.nan, np.nan  # the fit must not depend on these arrays
        return len(seen) == 3

    short, whole = fit_path(X, y, Lasso(), grid, enough=enough), fit_path(X, y, Lasso(), grid)
    assert short.lambdas.tolist() == [0.02, 0.1, 0.05]
    np.testing.assert_array_equal(short.gaps, whole.gaps[[1, 2, 4]])
    for (coef, intercept), here, there in zip(seen, [1, 2, 0], [2, 4, 1], strict=True):
        for path, k in ((short, here), (whole, there)):
            np.testing.assert_array_equal(path.coef(k), coef)
            np.testing.assert_array_equal(path.intercept(k), intercept)


def test_stop_interrupts():
    answers = iter([False, False, True])
    with pytest.raises(KeyboardInterrupt):
        fit_path(*problem(2), stop=lambda: next(answers))


@pytest.mark.parametrize("n_classes", [2, 3])
def test_threads_that_share_a_design_get_the_same_bits(n_classes):
    X, y = problem(n_classes, 100)
    design = expand(X)
    with ThreadPoolExecutor(3) as pool:
        fits = list(pool.map(lambda _: fit_path(design, y, n_lambdas=4, min_ratio=0.3), range(3)))
    assert len({fit.coef(-1).tobytes() for fit in fits}) == 1


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"y": np.zeros(70)}, "one class"),
        ({"y": [0, 1]}, "one label for each"),
        ({"X": np.full((70, 8), np.nan)}, "NaN"),
        ({"X": sparse.csr_array(np.full((70, 8), np.inf))}, "infinity"),
        ({"sample_weight": -np.ones(70)}, "negative"),
        ({"lambdas": [0.1, 0]}, "positive"),
        ({"min_ratio": 0}, "min_ratio"),
        ({"penalty": "l1"}, "such as Lasso"),
        ({"penalty": ElasticNet(2)}, "between 0 and 1"),
        ({"penalty": GroupLasso([1, 2])}, "groups must have shape"),
        ({"class_factors": [1, 2]}, "each of the 3"),
        ({"penalty": L1Inf(), "class_factors": [1, 2, 3]}, "span classes"),
    ],
)
def test_bad_input_is_named(change, message):
    X, y = problem(3)
    with pytest.raises(ValueError, match=message):
        fit_path(**{"X": X, "y": y} | change)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_unregularized_agrees_with_scikit_learn(n_classes):
    X, y = problem(n_classes, 300)
    weights = np.linspace(0.5, 2, len(y))
    path = fit_unregularized(X, y, sample_weight=weights, max_iter=1000)
    theirs = LogisticRegression(C=np.inf, tol=1e-10, max_iter=1000).fit(X, y, weights)
    np.testing.assert_allclose(path.coef(0), theirs.coef_, atol=1e-3)
    np.testing.assert_allclose(path.intercept(0), theirs.intercept_, atol=1e-3)
    assert np.isnan(path.gaps).all()


@pytest.mark.parametrize("scale", [0.01, 1, 100])
@pytest.mark.parametrize("n_classes", [2, 4])
def test_unregularized_on_a_wide_matrix_takes_the_steps_of_scipy(n_classes, scale):
    """Rows of weight 0 make the matrix tall, which SciPy fits. The scales set off line searches."""
    rng = np.random.default_rng(0)
    X, y = scale * rng.normal(size=(60, 40)), np.arange(60) % n_classes
    X[:, 20:] = X[:, :20] @ rng.normal(size=(20, 20)) / 4
    weights = np.linspace(0.5, 2, 60) * (np.arange(60) < 30)
    for steps in (1, 2, 14):
        tall = fit_unregularized(sparse.csr_array(X), y, sample_weight=weights, max_iter=steps)
        wide = fit_unregularized(
            sparse.csr_array(X[:30]), y[:30], sample_weight=weights[:30], max_iter=steps
        )
        np.testing.assert_allclose(wide.coef(0) * scale, tall.coef(0) * scale, atol=1e-5)


def test_unregularized_least_squares_on_a_wide_matrix_is_the_shortest_exact_fit():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(20, 50)), rng.normal(size=20)
    path = fit_unregularized(X, y, loss="squared")
    assert path.converged.all()
    np.testing.assert_allclose(path.coef(0)[0], np.linalg.pinv(X - X.mean(axis=0)) @ y, atol=1e-5)
    np.testing.assert_allclose(X @ path.coef(0)[0] + path.intercept(0), y, atol=1e-4)


def test_the_solver_does_not_import_scikit_learn():
    code = "import sys, dialasso.linear.unregularized; sys.exit('sklearn' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_a_skipped_lambda_is_left_out_and_the_others_are_certified(n_classes):
    X, y = problem(n_classes, 300)
    answers, rough = iter([False, False, True, False, True]), []

    def skip(sketch):
        rough.append(sketch()[0])
        return next(answers)

    whole, some = (fit_path(X, y, n_lambdas=5, tol=1e-10, skip=given) for given in (None, skip))
    np.testing.assert_array_equal(some.lambdas, whole.lambdas[[0, 1, 3]])
    assert some.gaps.max() <= 1e-10
    np.testing.assert_allclose(some.coef(2), whole.coef(3), atol=1e-4)
    np.testing.assert_allclose(rough[4], whole.coef(4), atol=0.2)


@pytest.mark.parametrize("penalty", [Lasso(), Ridge(), GroupLasso()])
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array, expand])
def test_a_fit_leaves_no_matrix_for_the_garbage_collector(form, penalty):
    """Workers seldom collect, so a cycle would keep every working set of a path."""

    def matrices():
        return sum(type(found) in (Dense, Design, Sparse) for found in gc.get_objects())

    X, y = problem(3, 100)
    fit_path(form(X), y, penalty, n_lambdas=3)  # the compiler makes cycles of its own
    gc.collect()
    gc.disable()
    try:
        before = matrices()
        fit_path(form(X), y, penalty, n_lambdas=3)
        assert matrices() == before
    finally:
        gc.enable()


def test_some_steps_of_the_grid_are_those_of_the_whole_path():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(80, 6))
    y = X[:, 0] + rng.normal(size=80) > 0
    whole, some = (fit_path(X, y, n_lambdas=9, steps=steps, tol=1e-10) for steps in (None, [3, 8]))
    np.testing.assert_array_equal(some.lambdas, whole.lambdas[[3, 8]])
    np.testing.assert_allclose(some.coef(1), whole.coef(8), atol=1e-4)
