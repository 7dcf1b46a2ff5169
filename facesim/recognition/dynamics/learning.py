"""Linear discriminants for few examples, and the use of a person's other clips, whose labels are not known."""

import numpy as np

from facesim.recognition.dynamics.course import SIDED

_SHRINKAGE = 0.5  # of the correlations between features
_LEAST_SPREAD = 0.25  # within a label, as a share of that over all labels
_CAUTION = 2.0  # discriminants from few examples are too sure
_OWN_SCALE = 0.8  # how far a person's own spread replaces the usual one
_AGREEMENT, _SHARPNESS = 0.8, 8.0  # how far a clip heeds those like it, when there are many; and how alike they must be
_EVENNESS = 0.7  # 1 would force the usual mix of labels on a person


def softmax(logits: np.ndarray) -> np.ndarray:
    odds = np.exp(logits - logits.max(axis=-1, keepdims=True))
    return odds / odds.sum(axis=-1, keepdims=True)


def group_means(values: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """(group, ...) of values (example, ...), for groups (example,) that count from 0."""
    return np.array([values[groups == group].mean(axis=0) for group in range(groups.max() + 1)])


def discriminants(features: np.ndarray, labels: np.ndarray, floors: np.ndarray) -> np.ndarray:
    """Weights and then a bias (label, feature + 1), from features (example, feature) and labels that count from 0.

    Asymmetry is ignored, unless the labels explain most of it, as those of a left and a right wink would.
    """
    means = group_means(features, labels)
    errors, variance = features - means[labels], features.var(axis=0)
    covariance = errors.T @ errors / max(len(errors) - len(means), 1)
    used = ~SIDED | (np.diag(covariance) + floors**2 < 0.5 * variance)
    within = np.maximum(np.diag(covariance), floors**2 + _LEAST_SPREAD**2 * variance)
    covariance *= 1 - _SHRINKAGE
    np.fill_diagonal(covariance, within)
    weights = np.zeros_like(means)
    weights[:, used] = np.linalg.solve(covariance[np.ix_(used, used)], (means - means.mean(axis=0))[:, used].T).T
    return np.column_stack([weights, -0.5 * (weights * (means + means.mean(axis=0))).sum(axis=1)])


def logits(machine: np.ndarray, features: np.ndarray) -> np.ndarray:
    """(..., label) for features (..., feature)."""
    return (features @ machine[:, :-1].T + machine[:, -1]) / _CAUTION


def variety_of(crowd: np.ndarray, alone: np.ndarray) -> float:
    """How much one person's clips (clip, feature) differ in what tells the labels apart."""
    return float(logits(alone, crowd).var(axis=0, ddof=1).mean() ** 0.5)


def personal_scales(crowd: np.ndarray, habit: np.ndarray) -> np.ndarray:
    """(feature,): the spread of one person's clips (clip, feature), drawn towards the usual one."""
    return np.sqrt(_OWN_SCALE * crowd.var(axis=0) + (1 - _OWN_SCALE) * habit**2)


def personal(crowd: np.ndarray, habit: np.ndarray) -> np.ndarray:
    """One person's clips (clip, feature) from their own mean, in units of their own spread."""
    return (crowd - crowd.mean(axis=0)) / personal_scales(crowd, habit)


def whitening(features: np.ndarray, repeats: np.ndarray) -> np.ndarray:
    """The map (feature, axis) that evens out how features (example, feature) vary among `repeats` of one thing."""
    errors = features - group_means(features, repeats)[repeats]
    covariance = errors[:, ~SIDED].T @ errors[:, ~SIDED] / len(errors)
    spreads = np.maximum(np.diag(covariance), _LEAST_SPREAD**2)
    covariance *= 1 - _SHRINKAGE
    np.fill_diagonal(covariance, spreads)
    return np.eye(len(SIDED))[:, ~SIDED] @ np.linalg.cholesky(np.linalg.inv(covariance))


def pooled(features: np.ndarray, whiten: np.ndarray, label_count: int) -> np.ndarray:
    """One person's `personal` features (clip, feature), each averaged with those that are most like it.

    People repeat their own way of making a label, so this helps as far as there are more clips than labels.
    """
    directions = features @ whiten
    directions /= np.linalg.norm(directions, axis=1, keepdims=True) + 1e-9
    likeness = directions @ directions.T
    np.fill_diagonal(likeness, -np.inf)
    heed = _AGREEMENT * max(1 - label_count / len(features), 0)
    shared = (1 - heed) * np.linalg.solve(np.eye(len(features)) - heed * softmax(_SHARPNESS * likeness), features)
    return np.where(SIDED, features, shared)


def evened(scores: np.ndarray, mix: np.ndarray) -> np.ndarray:
    """One person's logits (clip, label). A label that takes more than its usual share is partly the person's manner."""
    manner = np.zeros(len(mix))
    for _ in range(30):
        manner = _EVENNESS * (manner + np.log((softmax(scores - manner).mean(axis=0) + 1e-3) * mix.sum() / mix))
    return scores - manner
