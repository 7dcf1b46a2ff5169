"""Linear discriminants for few examples, and unsupervised adaptation to a subject's other clips."""

import numpy as np

from facesim.recognition.dynamics.features import SIDED

_SHRINKAGE = 0.5  # of the correlations between features
_LEAST_SPREAD = 0.25  # within a label, as a share of that over all labels
_TEMPERATURE = 2.0  # of the softmax: discriminants from few examples are overconfident
_OWN_VARIANCE = 0.8  # the weight of a subject's own variance against the pooled one
_DIFFUSION, _SHARPNESS = 0.8, 8.0  # of the graph smoothing: the neighbours' weight, and the inverse temperature
_PRIOR_STRENGTH = 0.7  # 1 would force the training set's label frequencies on a subject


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


def logits(weights: np.ndarray, features: np.ndarray) -> np.ndarray:
    """(..., label) for features (..., feature)."""
    return (features @ weights[:, :-1].T + weights[:, -1]) / _TEMPERATURE


def logit_sd(clips: np.ndarray, weights: np.ndarray) -> float:
    """The standard deviation of the logits over one subject's clips (clip, feature)."""
    return float(logits(weights, clips).var(axis=0, ddof=1).mean() ** 0.5)


def shrunk_sd(clips: np.ndarray, subject_sd: np.ndarray) -> np.ndarray:
    """(feature,): the standard deviation over one subject's clips (clip, feature), shrunk towards the pooled one."""
    return np.sqrt(_OWN_VARIANCE * clips.var(axis=0) + (1 - _OWN_VARIANCE) * subject_sd**2)


def standardised(clips: np.ndarray, subject_sd: np.ndarray) -> np.ndarray:
    """One subject's clips (clip, feature) as z-scores."""
    return (clips - clips.mean(axis=0)) / shrunk_sd(clips, subject_sd)


def whitening(features: np.ndarray, repeats: np.ndarray) -> np.ndarray:
    """The map (feature, axis) that whitens the covariance of features (example, feature) within groups of `repeats`."""
    errors = features - group_means(features, repeats)[repeats]
    covariance = errors[:, ~SIDED].T @ errors[:, ~SIDED] / len(errors)
    spreads = np.maximum(np.diag(covariance), _LEAST_SPREAD**2)
    covariance *= 1 - _SHRINKAGE
    np.fill_diagonal(covariance, spreads)
    return np.eye(len(SIDED))[:, ~SIDED] @ np.linalg.cholesky(np.linalg.inv(covariance))


def graph_smoothed(features: np.ndarray, whiten: np.ndarray, label_count: int) -> np.ndarray:
    """One subject's standardised features (clip, feature), diffused over their cosine-similarity graph.

    People repeat their own way of making a label, so this helps as far as there are more clips than labels.
    """
    directions = features @ whiten
    directions /= np.linalg.norm(directions, axis=1, keepdims=True) + 1e-9
    similarity = directions @ directions.T
    np.fill_diagonal(similarity, -np.inf)
    alpha = _DIFFUSION * max(1 - label_count / len(features), 0)
    shared = (1 - alpha) * np.linalg.solve(np.eye(len(features)) - alpha * softmax(_SHARPNESS * similarity), features)
    return np.where(SIDED, features, shared)


def prior_corrected(scores: np.ndarray, label_counts: np.ndarray) -> np.ndarray:
    """One subject's logits (clip, label), less a bias that moves the label frequencies towards the expected ones."""
    bias = np.zeros(len(label_counts))
    for _ in range(30):
        bias = _PRIOR_STRENGTH * (
            bias + np.log((softmax(scores - bias).mean(axis=0) + 1e-3) * label_counts.sum() / label_counts)
        )
    return scores - bias
