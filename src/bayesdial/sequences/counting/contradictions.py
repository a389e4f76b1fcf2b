"""Find changes of state that a model rules out."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from bayesdial.errors import DataError, warn
from bayesdial.runtime.workers import map_parts
from bayesdial.sequences.counting.requests import every_jump
from bayesdial.sequences.data.container import Part, SequenceData, Sequences
from bayesdial.sequences.states.schema import EncodedSequences, Schema


def restricted_features(possible: Sequence[np.ndarray]) -> list[int]:
    """The features that cannot make every change, from each one's `possible` changes [from, to]."""
    return [node for node, own in enumerate(possible) if (every_jump(len(own)) & ~own).any()]


def contradictions(
    schema: Schema, possible: Sequence[np.ndarray], sequences: Sequences, encoded: EncodedSequences
) -> list[str]:
    """For each encoded feature, the first of its changes that is not `possible` [from, to], in words."""
    found = []
    for node in sorted(set(restricted_features(possible)).intersection(encoded.columns)):
        feature, codes = schema.features[node], encoded.columns[node]
        # The added row and column are for an unseen state, of which nothing is known.
        is_ruled_out = np.pad(every_jump(feature.size) & ~possible[node], (0, 1))
        at_row = np.append(False, is_ruled_out[codes[:-1], codes[1:]])
        at_row[encoded.offsets[:-1]] = False
        rows = np.flatnonzero(at_row)
        if rows.size:
            row = rows[0]
            sequence = int(np.searchsorted(encoded.offsets, row, "right")) - 1
            others = f", and {rows.size - 1:,} more like it" if rows.size > 1 else ""
            found.append(
                f"{feature.name!r} goes from {feature.states[codes[row - 1]]!r} to "
                f"{feature.states[codes[row]]!r} in row {row - encoded.offsets[sequence] + 1} of the "
                f"sequence {sequences.id_column[sequence]!r} (time {encoded.times[row]:.10g})"
                f"{sequences.source_of(row)}{others}"
            )
    return found


def refuse_contradictions(
    schema: Schema, possible: Sequence[np.ndarray], data: SequenceData, client: Any = None
) -> None:
    """Refuse training data with a change that is not among a feature's `possible` ones [from, to]."""
    restricted = restricted_features(possible)
    if not restricted:
        return

    def in_part(part: Part) -> list[str]:
        sequences = part.load()
        return contradictions(schema, possible, sequences, schema.encode(sequences, features=restricted))

    for found in map_parts(in_part, data.parts(), client, "Checking jumps"):
        if found:
            raise DataError(
                f"The data has a change that jumps or absorbing rules out: {found[0]}. Allow that jump, or "
                'correct the row. If states are seen only now and then, give observed="visits".'
            )


def report_contradictions(found: Sequence[str]) -> None:
    if found:
        warn(f"The model rules out a change in the data: {found[0]}. It counts as the feature's rarest jump.")
