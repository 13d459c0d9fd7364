import numpy as np
import pytest

from dialasso.linear.expansion import expand


def mixed_columns(n_rows, seed):
    rng = np.random.default_rng(seed)
    X = np.column_stack(
        [
            rng.normal(size=n_rows),
            rng.lognormal(size=n_rows) * 1e4,
            rng.poisson(2, n_rows),
            rng.integers(-2, 3, n_rows),
            rng.random(n_rows) < 0.3,
            (rng.random(n_rows) < 0.03) * rng.integers(1, 4, n_rows),
            rng.normal(-50, 1, n_rows),
        ]
    )
    X[rng.random(n_rows) < 0.1, 0] = np.nan
    return X


def by_definition(terms, X):
    capped = np.clip(np.where(np.isnan(X), terms.fill, X), terms.low, terms.high)[:, terms.base]
    value = np.where(terms.squared, capped * capped, capped)
    return (np.where(np.isnan(terms.cut), value, value < terms.cut) - terms.mean) / terms.scale


def every_candidate(X):
    """The paper's columns, z-scored, with no attempt to drop repeats."""
    for column in X.T:
        low, high = np.nanquantile(column, [0.05, 0.95])
        column = np.where(np.isnan(column), np.nanmean(column), column)
        column = np.clip(column, low, high) if low < high else column
        for power in (column, column**2):
            z = (power - power.mean()) / power.std()
            yield z
            for cut in np.arange(-30, 31) / 10:
                if 0.007 <= np.mean(z < cut) <= 0.993:
                    yield ((z < cut) - np.mean(z < cut)) / np.std(z < cut)


@pytest.mark.parametrize("seed", range(3))
def test_columns_are_the_papers_each_once(seed):
    X = mixed_columns(401, seed)
    ours = expand(X).toarray()
    alike = np.abs(np.array(list(every_candidate(X))) @ ours / len(X)) > 1 - 1e-10
    assert (alike.sum(axis=1) == 1).all()
    assert alike.any(axis=0).all()


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_other_rows_follow_the_terms(dtype):
    design = expand(mixed_columns(300, 0).astype(dtype))
    other = (mixed_columns(50, 1) * 1.5).astype(dtype)
    np.testing.assert_allclose(
        design.transform(other).toarray(), by_definition(design.terms, other), atol=1e-9
    )


def test_without_caps_outliers_keep_their_values():
    x = np.random.default_rng(0).lognormal(size=(300, 1))
    design, other = expand(x, caps=False), np.array([[-50.0], [900.0]])
    for rows, found in ((x, design), (other, design.transform(other))):
        np.testing.assert_allclose(found.toarray()[:, :1], (rows - x.mean()) / x.std())
        np.testing.assert_allclose(found.toarray(), by_definition(design.terms, rows), atol=1e-9)


@pytest.mark.parametrize("step", [0.1, 0.007, 2])
@pytest.mark.parametrize(("centre", "spread"), [(0, 1), (-60, 3), (1e9, 1e-5), (0, 1e-160), (5, 0)])
def test_values_beside_each_edge_fall_in_the_cell_that_a_search_finds(centre, spread, step):
    design = expand(np.random.default_rng(0).normal(centre, spread, (50, 1)), step=step, caps=False)
    (edges,) = design.edges
    values = np.r_[edges, np.nextafter(edges, np.inf), np.nextafter(edges, -np.inf), -1e200, 1e200]
    found = design.transform(values[:, None]).cells[0]
    np.testing.assert_array_equal(found, np.searchsorted(edges, values, "right"))


def test_a_value_on_a_cut_is_not_below_it():
    design = expand(np.random.default_rng(0).normal(size=(500, 1)))
    terms = design.terms
    plain, squared = (terms.cut[(terms.squared == s) & ~np.isnan(terms.cut)] for s in (False, True))
    on = np.concatenate([plain, np.sqrt(squared), -np.sqrt(squared)])
    X = np.concatenate([on, np.nextafter(on, 9), np.nextafter(on, -9)])[:, None]
    np.testing.assert_allclose(design.transform(X).toarray(), by_definition(terms, X), atol=1e-9)


@pytest.mark.parametrize("n_rows", [1, 7, 203])
def test_products_equal_those_of_the_spelled_out_matrix(n_rows):
    rng = np.random.default_rng(0)
    design = expand(mixed_columns(300, 0)).transform(mixed_columns(n_rows, 1))
    spelled = design.toarray()
    weights = rng.normal(size=(design.shape[1], 3)) * (rng.random((design.shape[1], 3)) < 0.5)
    residuals = rng.normal(size=(2, n_rows))
    np.testing.assert_allclose(design @ weights, spelled @ weights, atol=1e-9)
    np.testing.assert_allclose(design @ weights[:, 0], spelled @ weights[:, 0], atol=1e-9)
    np.testing.assert_allclose(design.correlate(residuals), residuals @ spelled, atol=1e-9)


def test_the_gram_matrix_equals_that_of_the_spelled_out_matrix():
    design, masses = expand(mixed_columns(1500, 0)), np.linspace(0, 1, 1500)
    columns = np.random.default_rng(0).permutation(design.shape[1])[:40]
    spelled, (first, second) = design.toarray()[:, columns], design.gram(columns, masses)
    np.testing.assert_allclose(first, masses @ spelled, atol=1e-9)
    np.testing.assert_allclose(second, spelled.T * masses @ spelled, atol=1e-9)


def test_of_identical_inputs_the_earlier_is_kept():
    X = mixed_columns(200, 0)
    twice = expand(np.hstack([X, X]))
    np.testing.assert_array_equal(twice.terms.base, expand(X).terms.base)


def test_constant_missing_and_all_but_constant_inputs_leave_no_column():
    X = np.zeros((1000, 3)) + np.array([0.1, np.nan, 0.0])
    X[:6, 2] = 1
    design = expand(X)
    assert design.shape == (1000, 0)
    assert not (design @ np.zeros(0)).any()
    X[6, 2] = 1
    assert expand(X).terms.base.tolist() == [2]
    assert expand(X[:, :0]).shape == (1000, 0)


@pytest.mark.parametrize(
    ("X", "message"),
    [([[1.0], [np.inf]], "infinity"), (np.zeros((0, 2)), "no rows"), ([1.0, 2.0], "rows × col")],
)
def test_bad_input_is_named(X, message):
    with pytest.raises(ValueError, match=message):
        expand(X)


@pytest.mark.parametrize("exceptions, kept", [(6, 0), (7, 1)])
def test_the_rare_rule_counts_exceptions_in_the_first_rows_too(exceptions, kept):
    X = (np.arange(1000) < exceptions).astype(float)[:, None]
    assert expand(X).shape[1] == expand(X[::-1]).shape[1] == kept
