"""Plain twins of the sequence code: loops over rows and label combinations, from the formulas."""

import itertools
import math

import numpy as np
import polars as pl
from hypothesis import strategies as st

import bayesdial as bd
from bayesdial.sequences.states.schema import EncodedSequences


@st.composite
def coded_data(draw, most_rows=60):
    """(data, sizes) with tied times, simultaneous changes, repeated rows and sequences of one row."""
    rng = np.random.default_rng(draw(st.integers(0, 2**32 - 1)))
    features, labels = draw(st.integers(1, 4)), draw(st.integers(0, 2))
    sizes = rng.integers(1, 5, features + labels).tolist()
    lengths = rng.integers(1, draw(st.integers(2, most_rows)), draw(st.integers(1, 8)))
    offsets = np.concatenate([[0], lengths.cumsum()])
    steps = rng.exponential(draw(st.sampled_from([1e-6, 1.0, 1e6])), offsets[-1])
    tied = rng.random(offsets[-1]) <= 0.3
    times = np.cumsum(np.where(tied, 0.0, steps))
    pace = draw(st.sampled_from([0.05, 0.5, 1.0]))
    columns = {}
    for node, size in enumerate(sizes[:features]):
        # Each row keeps the last row's state or, with probability `pace`, draws a new one.
        draws = rng.integers(size, size=offsets[-1] + 1).astype(np.uint8)
        columns[node] = draws[np.cumsum(rng.random(offsets[-1]) < pace)]
    label_states = rng.integers(0, sizes[features:] or 1, (len(lengths), labels))
    return EncodedSequences(columns, times, offsets, label_states), sizes


def row_scan(data, sizes, node, parents):
    """Jumps [parent states, from, to] and time [parent states, state], one row at a time."""
    shape = [sizes[p] for p in sorted(parents)]
    jumps, time = np.zeros((*shape, sizes[node], sizes[node])), np.zeros((*shape, sizes[node]))
    for sequence in range(len(data)):
        weight = 1 if data.weights is None else data.weights[sequence]
        for row in range(data.offsets[sequence], data.offsets[sequence + 1] - 1):
            state = [column[row] for column in data.columns.values()] + list(data.labels[sequence])
            cell = (*(state[p] for p in sorted(parents)), state[node])
            time[cell] += weight * (data.times[row + 1] - data.times[row])
            if data.columns[node][row + 1] != state[node]:
                jumps[(*cell, data.columns[node][row + 1])] += weight
    return jumps.reshape(-1, sizes[node], sizes[node]), time.reshape(-1, sizes[node])


def joint_log_likelihoods(model, rows):
    """For one sequence's rows, log P(sequence, labels) of each combination, from the read-back tables."""
    labels, parents = getattr(model, "labels_", []), model.parents_
    rates = {f: {row[:-1]: row[-1] for row in model.rates(f).rows()} for f in model.features_}
    tables = {f: model.initial_table(f) for f in model.features_ if model.initial_state}
    tables |= {label: model.label_table(label) for label in labels}
    rows, result = rows.to_dicts(), {}
    for combination in itertools.product(*(model.classes_ if labels else [])):
        given = dict(zip(labels, combination, strict=True))
        total = 0.0
        for table in tables.values():
            key = tuple((rows[0] | given)[name] for name in table.columns[:-1])
            total += math.log({row[:-1]: row[-1] for row in table.rows()}[key])
        for now, then in itertools.pairwise(rows):
            for feature, own in rates.items():
                cell = (*((now | given)[p] for p in parents[feature]), now[feature])
                total -= sum(rate for key, rate in own.items() if key[:-1] == cell) * (then["t"] - now["t"])
                total += math.log(own[*cell, then[feature]]) if then[feature] != now[feature] else 0
        result[combination] = total
    return result


def posterior(model, rows, known=None):
    """P(labels | sequence) of each combination that agrees with the `known` labels."""
    logs = joint_log_likelihoods(model, rows)
    names = model.labels_
    logs = {
        c: v for c, v in logs.items() if all(c[names.index(k)] == value for k, value in (known or {}).items())
    }
    weights = {c: math.exp(v - max(logs.values())) for c, v in logs.items()}
    return {c: w / sum(weights.values()) for c, w in weights.items()}


def readings(count=150, seed=0):
    """Sensor readings that are far from Markov: a label shifts a noisy level, and `copy` repeats `level`."""
    rng = np.random.default_rng(seed)
    fault, site = rng.integers(2, size=count), rng.integers(3, size=count)
    level = np.repeat(0.8 * fault + rng.normal(0, 0.5, count), 20) + rng.normal(0, 0.4, count * 20)
    table = pl.DataFrame(
        {
            "id": np.repeat(np.arange(count), 20),
            "t": np.tile(np.arange(20.0), count),
            "level": level,
            "copy": level + rng.normal(0, 0.1, count * 20),
            "wind": (np.repeat(site * 120, 20) + rng.normal(0, 70, count * 20)) % 360,
            "fault": np.repeat(np.array(["no", "yes"])[fault], 20),
            "site": np.repeat(site, 20),
        }
    )
    return bd.read_sequences(table, labels=["fault", "site"])
