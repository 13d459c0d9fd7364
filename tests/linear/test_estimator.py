import numpy as np
from sklearn.model_selection import GridSearchCV, GroupKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

from dialasso.linear.estimator import SparseLogisticRegression
from dialasso.linear.penalties import GroupLasso


def test_follows_scikit_learns_conventions():
    check_estimator(SparseLogisticRegression(), on_skip=None)


def test_in_a_pipeline_with_grouped_cross_validation():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(240, 10)) * 50
    y = np.array(["low", "middle", "high"])[np.digitize(X[:, 3], [-20, 20])]
    pipeline = make_pipeline(StandardScaler(), SparseLogisticRegression(penalty=GroupLasso()))
    search = GridSearchCV(
        pipeline, {"sparselogisticregression__alpha": [10, 0.03]}, cv=GroupKFold(3)
    ).fit(X, y, groups=np.arange(240) // 20)
    assert search.best_score_ > 0.9
    assert np.flatnonzero(search.best_estimator_[-1].coef_.any(axis=0)).tolist() == [3]


def test_thresholds_find_a_band_that_a_line_cannot():
    X = np.random.default_rng(0).uniform(0, 10, size=(600, 3))
    y = (X[:, 1] > 4) & (X[:, 1] < 7)
    X[::10, 0] = np.nan
    model = SparseLogisticRegression(thresholds=True).fit(X[:400], y[:400])
    assert model.score(X[400:], y[400:]) > 0.95
