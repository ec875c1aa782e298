import numpy as np
import pytest
from scipy.linalg import block_diag

from viewmatch.matching.shared_ridge import Task, shared_ridge


def test_it_equals_one_ridge_regression_with_a_block_of_columns_for_each_task():
    random = np.random.default_rng(0)
    tasks = [Task(*(random.normal(1, 1, (rows, columns)) for columns in (4, 9, 2))) for rows in (3, 7, 12)]
    own = block_diag(*(task.own - task.own.mean(axis=0) for task in tasks))
    design = np.c_[np.vstack([task.shared for task in tasks]), own, np.ones(len(own))]
    penalty = np.diag([0.7] * (design.shape[1] - 1) + [0])
    whole = np.linalg.solve(design.T @ design + penalty, design.T @ np.vstack([task.targets for task in tasks]))
    fits = zip(tasks, shared_ridge(tasks, 0.7), strict=True)
    fitted = np.vstack([np.c_[task.shared, task.own] @ weights + biases for task, (weights, biases) in fits])
    assert fitted == pytest.approx(design @ whole)
