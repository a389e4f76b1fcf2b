"""Cluster on some columns, and model the others given them.

The others are *shared*: all clusters have the same parameters for them. With no gaps, the likelihood is then
that of the defining columns' mixture times that of one network for the rest, so each part is learned alone.
"""

from dataclasses import replace

from bayesdial.directional.learning.em import EMResult
from bayesdial.directional.learning.structural_em import StructuralEM
from bayesdial.directional.model.network import MixtureNetwork
from bayesdial.directional.model.structure import Structure
from bayesdial.graphs.constraints import Constraints
from bayesdial.graphs.dag import Graph, Parents


def defining_nodes(learner: StructuralEM) -> list[int]:
    return [node for node in range(learner.layout.n_nodes) if node not in learner.space.shared]


def defining_part(learner: StructuralEM) -> StructuralEM:
    """The learner of the mixture of the defining columns alone, on the sample of the rows."""
    if not learner.space.shared:
        return learner
    nodes, constraints = defining_nodes(learner), learner.space.constraints

    def among_them(graph: Graph) -> Graph:
        return tuple(Parents(nodes.index(parent) for parent in graph[node]) for node in nodes)

    own = Constraints(among_them(constraints.allowed), among_them(constraints.required), constraints.caps)
    source = learner.source.sample.of_nodes(nodes)
    space = replace(learner.space, constraints=own, shared=frozenset())
    return replace(learner, source=source, layout=source.layout, space=space)


def shared_part(learner: StructuralEM) -> StructuralEM:
    """The learner whose fit of one cluster is the network of the other columns."""
    constraints = learner.space.constraints.narrowed(dict.fromkeys(defining_nodes(learner), ()))
    space = replace(learner.space, constraints=constraints, shared=frozenset())
    return replace(learner, source=learner.source.sample, space=space)


def joined(learner: StructuralEM, rest: MixtureNetwork, fit: EMResult) -> EMResult:
    """Put a `fit` of the defining columns together with the `rest`, and let EM go on with all rows."""
    nodes, mixture, layout = defining_nodes(learner), fit.network, learner.layout
    graph = list(rest.structure.graph)
    for index, parents in zip(nodes, mixture.structure.graph, strict=True):
        graph[index] = Parents(nodes[parent] for parent in parents)
    widened = (rest.structure.widened - set(nodes)) | {nodes[node] for node in mixture.structure.widened}
    structure = Structure(layout, tuple(graph), widened, learner.space.shared)

    parameters = structure.blank_parameters(mixture.n_clusters)
    for node in structure.nodes:
        source, index = (mixture, nodes.index(node.index)) if node.index in nodes else (rest, node.index)
        n_extras = structure.kinds[node.index].n_extras(node)
        for cluster in range(mixture.n_clusters):
            local = source.local(index, cluster if source is mixture else 0)
            parameters.coefficients[cluster][node.slots, node.design] = local.coefficients
            parameters.precisions[cluster, node.index] = local.precision
            parameters.extras[cluster, node.index, :n_extras] = local.extras[:n_extras]
    whole = learner.em(MixtureNetwork(structure, mixture.weights, parameters, mixture.chain))
    return replace(whole, n_iter=fit.n_iter + whole.n_iter, converged=fit.converged and whole.converged)
