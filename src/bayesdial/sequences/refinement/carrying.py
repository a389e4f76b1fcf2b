"""Keep a refinement in use when the network beneath it has changed."""

from dataclasses import replace

import numpy as np

from bayesdial.sequences.model.network import SequenceNetwork, Term
from bayesdial.sequences.refinement.stages import Refinement, Stage
from bayesdial.sequences.states.schema import Schema


def carried_over(
    refinement: Refinement, old: Schema, network: SequenceNetwork, initial_state: bool, base_shift: np.ndarray
) -> Refinement:
    """The refinement for a `network` with other features or parents than those of the schema `old`.

    Summaries of a feature that has gone, or has other states, count as being at their means. `base_shift`
    [label state] is how much the logs of the labels' frequencies have risen.
    """
    new = network.schema
    places = {node: new.names.index(name) for node, name in enumerate(old.names) if name in new.names}
    same_states = {node for node, place in places.items() if old.variables[node] == new.variables[place]}
    terms = network.terms(initial_state)

    def carried(stage: Stage) -> Stage:
        known = {Term(kind, places[node]): w for (kind, node), w in stage.weights.items() if node in places}
        weights = {term: known.get(term, _usual_weight(stage, term.kind)) for term in terms}
        # A weighted table brings its share of the new frequencies, and the intercepts take the rest.
        on_tables = np.repeat([weights[Term("label", node)] for node in new.label_nodes], new.label_sizes)
        return Stage(
            weights,
            stage.intercepts + (1 - on_tables) * base_shift,
            {places[node]: own for node, own in stage.of_states.items() if node in same_states},
            {places[node]: own for node, own in stage.of_trends.items() if node in places},
        )

    running = refinement.running and {rows: carried(stage) for rows, stage in refinement.running.items()}
    trends = {
        places[node]: replace(states, node=places[node], feature=new.features[places[node]])
        for node, states in refinement.trends.items()
        if node in places
    }
    return Refinement(carried(refinement.finished), running, trends)


def _usual_weight(stage: Stage, kind: str) -> float:
    """The weight of a term that is new: the median of its kind."""
    return float(np.median([weight for term, weight in stage.weights.items() if term.kind == kind] or [0.0]))
