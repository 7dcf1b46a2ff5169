"""Fitting the reader's three networks, and measuring their errors on people whom they have not seen."""

from collections.abc import Callable

import numpy as np
import torch
from torch import nn

from facesim import facs
from facesim.archive import Arrays
from facesim.tracking.reader.features import layout
from facesim.tracking.reader.network import CHANNELS, UNITS, as_channels, in_float32, levels_of, sides_apart
from teaching.examples import RENDER, RESTING, Examples

_UPPER = np.isin(UNITS, ("AU01", "AU02", "AU04", "AU05", "AU06", "AU07", "AU09", "AU45"))
# Each zone's network sees only that zone, so that it cannot guess a brow from a mouth. Heights [m].
_ZONES = {"upper": (-0.052, 1, _UPPER), "lower": (-1, -0.018, ~_UPPER | (np.array(UNITS) == "AU06"))}
_CODE, _HIDDEN, _BATCH, _EPOCHS = 64, 128, 128, 12
_NOISE = 1.6  # on every feature: renders are not people, so no fine detail of theirs may be relied on
_UNEVEN = 0.15  # of that noise, between the sides
_SHUT = 0.7
_FOLDS = 3
_MOST_SIDE_GAIN = 1.7  # more would take a light from one side for an uneven face


class _Network(nn.Module):
    """As `reader.network` runs it."""

    def __init__(self, inputs: int, code: int, outputs: int) -> None:
        super().__init__()
        self.encoder, self.hidden = nn.Linear(inputs, code), nn.Linear(2 * code, _HIDDEN)
        self.output, self.direct = nn.Linear(_HIDDEN, outputs), nn.Linear(2 * code, outputs)

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        code = self.encoder(features)
        both = torch.cat([code, code.flip(1)], dim=2)
        return self.output(torch.relu(self.hidden(both))) + self.direct(both)


def train(examples: Examples) -> Arrays:
    """All that `weights.npz` holds."""
    plain = examples.rows(examples.hidden.max(axis=(1, 2)) == 0)
    scales = _scales(plain.features)
    unseen = np.empty((len(plain.person), len(CHANNELS)))
    for fold in range(_FOLDS):
        left_out = plain.person % _FOLDS == fold
        arrays = _zone_networks(plain.rows(~left_out), scales)
        unseen[left_out] = levels_of(in_float32(arrays), (plain.features[left_out] - scales["mean"]) / scales["spread"])
    scales["side_gain"] = _side_gains(plain, unseen)
    unseen = sides_apart(unseen, scales["side_gain"])
    everything, covers = np.arange(len(scales["mean"])), np.clip(2.5 * examples.hidden - 0.6, 0, 1)
    hidden = _fit("hidden", examples, scales, everything, covers, nn.functional.binary_cross_entropy_with_logits, 32)
    return scales | _zone_networks(plain, scales) | hidden | _errors(plain, unseen)


def _scales(features: np.ndarray) -> Arrays:
    """Every block of features gets the same variance in all."""
    sample, blocks = features[::5].reshape(-1, features.shape[-1]).astype(np.float32), layout()[0]
    spread, sizes = sample.std(axis=0), np.bincount(blocks)
    spread = (spread + 0.3 * (np.bincount(blocks, spread) / sizes)[blocks]) * np.sqrt(sizes[blocks] / 320)
    return {"mean": sample.mean(axis=0), "spread": spread.astype(np.float32)}


def _zone_networks(examples: Examples, scales: Arrays) -> Arrays:
    arrays, heights, labels = {}, layout()[1], examples.units.copy()
    # Real lids are caught half shut far less often than they follow the eyes down, and the two look alike.
    closure = labels[..., UNITS.index("AU45")]
    closure[(closure > 0) & (closure < _SHUT)] = np.nan
    for part, (low, high, units) in _ZONES.items():
        inputs = np.flatnonzero((heights > low) & (heights < high))
        arrays |= _fit(part, examples, scales, inputs, labels[..., units], nn.functional.mse_loss, _CODE)
        arrays[f"{part}.outputs"] = np.flatnonzero(units)
    return arrays


def _fit(
    part: str, examples: Examples, scales: Arrays, inputs: np.ndarray, labels: np.ndarray, loss: Callable, code: int
) -> Arrays:
    torch.manual_seed(0)
    mean, spread = (torch.from_numpy(scales[name][inputs]) for name in ("mean", "spread"))
    blocks = torch.from_numpy(examples.features).split(1000)
    features = torch.cat([((block[..., inputs] - mean) / spread).bfloat16() for block in blocks])
    wanted = torch.from_numpy(labels).float()
    known = ~wanted.isnan()
    wanted, batches = wanted.nan_to_num(), len(features) // _BATCH

    network = _Network(len(inputs), code, labels.shape[-1])
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.3, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 1e-3, total_steps=_EPOCHS * batches, pct_start=0.1)
    even, uneven = torch.randn(2, 2048, 1, len(inputs))  # drawn once, since that is slow
    noise = (_NOISE * (even + _UNEVEN * torch.cat([uneven, -uneven], dim=1))).bfloat16()
    for _ in range(_EPOCHS):
        for batch in torch.randperm(len(features))[: batches * _BATCH].view(batches, _BATCH):
            start = int(torch.randint(len(noise) - _BATCH, ()))
            with torch.autocast("cpu", torch.bfloat16):
                found = network(features[batch] + noise[start : start + _BATCH])
            optimiser.zero_grad()
            (loss(found.float(), wanted[batch], reduction="none") * known[batch]).mean().backward()
            optimiser.step()
            schedule.step()
    arrays = {f"{part}.{name}": tensor.numpy().astype(np.float16) for name, tensor in network.state_dict().items()}
    return arrays | {f"{part}.inputs": inputs.astype(np.int16)}


def _side_gains(examples: Examples, unseen: np.ndarray) -> np.ndarray:
    """The network leans to even faces. These factors (sided unit,) read a difference as fully as a sum is read."""
    sided, rendered = len(facs.SIDED_UNITS), examples.kind == RENDER
    gains = []
    for sign in (1, -1):
        read, true = (
            x[rendered, :sided] + sign * x[rendered, sided : 2 * sided] for x in (unseen, as_channels(examples.units))
        )
        gains.append([np.polyfit(true[:, unit], read[:, unit], 1)[0] for unit in range(sided)])
    return np.clip(np.divide(*gains), 1, _MOST_SIDE_GAIN)


def _errors(examples: Examples, unseen: np.ndarray) -> Arrays:
    """The population prior, from real resting faces; and the variance of the truth about a reading, from renders."""
    sided = len(facs.SIDED_UNITS)
    swapped = np.r_[sided : 2 * sided, :sided, 2 * sided : len(CHANNELS)]
    unseen, true = (np.vstack([levels, levels[:, swapped]]) for levels in (unseen, as_channels(examples.units)))
    resting, rendered = (np.tile(examples.kind == kind, 2) for kind in (RESTING, RENDER))
    read, true = unseen[rendered].T, true[rendered].T
    squares = (read - true) ** 2
    floors = [y[x < 0.05].mean() for x, y in zip(read, squares, strict=True)]
    slopes = [np.polyfit(x.clip(0, 0.5), y, 1)[0] for x, y in zip(read, squares, strict=True)]
    return {
        "resting_mean": unseen[resting].mean(axis=0),
        "resting_covariance": np.cov(unseen[resting].T),
        "gain": np.array([np.polyfit(x, y, 1)[0] for x, y in zip(true, read, strict=True)]),
        "error_variance": np.array([floors, slopes]),
    }
