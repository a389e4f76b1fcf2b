"""Every value in the reference file, which was computed by other means."""

import json

import numpy as np
import pytest
from mixture_models import encode, network_of, plain_layout

from bayesdial.directional.learning.em import estimate
from bayesdial.directional.model.missing import observed_log_densities
from bayesdial.directional.model.structure import Structure
from bayesdial.directional.nodes import gaussian, projected_normal, von_mises
from bayesdial.directional.nodes.kernels import radial_terms
from bayesdial.directional.nodes.scorer import WeightedPoints
from bayesdial.directional.results import divergences


@pytest.fixture(scope="module")
def reference(shared):
    return json.loads((shared / "reference" / "directional.json").read_text())


def close(value, tol):
    return pytest.approx(np.array(value), rel=tol, abs=tol)


def one_angle(means, precisions, projected=False):
    coefficients = np.zeros((len(means), 3, 3))
    coefficients[:, 1:, 0] = means
    structure = Structure(plain_layout(True), (frozenset(),), frozenset([0] if projected else []))
    return network_of(
        structure, np.ones(len(means)), coefficients, np.array(precisions, dtype=float)[:, None]
    )


def unit(angle):
    return [np.cos(angle), np.sin(angle)]


def density_at(network, *values):
    return observed_log_densities(network, encode(network.layout, np.array([values], dtype=float)))[0, 0]


def test_bessel_functions(reference):
    block = reference["bessel"]
    for case in block["cases"]:
        assert von_mises.log_i0(case["kappa"]) == close(case["log_i0"], block["tol"])
        assert von_mises.resultant_length(case["kappa"]) == pytest.approx(case["A"], rel=block["tol"], abs=0)


def test_concentration(reference):
    block = reference["inverse_A"]
    for case in block["cases"]:
        assert von_mises.concentration(case["r"]) == pytest.approx(case["kappa"], rel=block["tol"], abs=0)


def test_von_mises_density(reference):
    block = reference["von_mises_log_density"]
    for case in block["cases"]:
        network = one_angle([unit(case["mu"])], [case["kappa"]])
        assert density_at(network, case["y"]) == close(case["log_density"], block["tol"])


def test_projected_normal_density(reference):
    block = reference["projected_normal_log_density"]
    for case in block["cases"]:
        network = one_angle([case["mean"]], [1], projected=True)
        assert density_at(network, case["y"]) == close(case["log_density"], block["tol"])
        _, radii = radial_terms(np.array([np.dot(case["mean"], unit(case["y"]))]))
        assert radii[0] == close(case["expected_radius"], 1e-8)


def test_von_mises_divergences(reference):
    block = reference["von_mises_divergences"]
    for case in block["cases"]:
        network = one_angle([unit(case["mu_p"]), unit(case["mu_q"])], [case["kappa_p"], case["kappa_q"]])
        assert divergences.kullback_leibler(network, 0, None)[0][0, 1] == close(case["kl"], block["tol"])
        assert divergences.bhattacharyya(network, 0, None)[0][0, 1] == close(
            case["bhattacharyya"], block["tol"]
        )


def gaussian_network(nodes):
    names = sorted(nodes)
    coefficients = np.zeros((1, len(names) + 1, len(names) + 1))
    for slot, name in enumerate(names, 1):
        slopes = [nodes[name]["coefficients"].get(parent, 0) for parent in names]
        coefficients[0, slot] = [nodes[name]["intercept"], *slopes]
    graph = tuple(frozenset(map(names.index, nodes[name]["coefficients"])) for name in names)
    precisions = np.array([[1 / nodes[name]["variance"] for name in names]])
    return network_of(
        Structure(plain_layout(*[False] * len(names)), graph), np.ones(1), coefficients, precisions
    )


def test_gaussian_divergences(reference):
    block = reference["gaussian_network_divergences"]
    for case in block["cases"]:
        p, q = gaussian_network(case["p"]), gaussian_network(case["q"])
        moments = np.vstack([divergences.implied_moments(p), divergences.implied_moments(q)])
        (pp, qp), (pq, qq) = (divergences.expected_log_densities(n, moments)[:, 0] for n in (p, q))
        assert [pp - pq, qq - qp] == close([case["kl_pq"], case["kl_qp"]], block["tol"])
        distance = divergences.gaussian_bhattacharyya(*moments, p.layout.first_slots)
        assert distance == close(case["bhattacharyya"], block["tol"])


def test_mardia_sutton_divergences_and_marginal(reference):
    block = reference["mardia_sutton_divergences"]
    coefficients, precisions = np.zeros((2, 4, 4)), np.zeros((2, 2))
    for k, side in enumerate((block["p"], block["q"])):
        coefficients[k, 1:3, 0] = unit(side["mu"])
        coefficients[k, 3, :3] = side["intercept"], side["cos"], side["sin"]
        precisions[k] = side["kappa"], 1 / side["variance"]
    structure = Structure(plain_layout(True, False), (frozenset(), frozenset([0])))
    network = network_of(structure, np.ones(2), coefficients, precisions)
    assert divergences.kullback_leibler(network, 0, None)[0][0, 1] == close(block["kl_pq"], block["tol"])
    for case in block["marginal"]:
        assert density_at(network, np.nan, case["x"]) == close(case["log_density"], block["tol"])
    values, errors = divergences.bhattacharyya(network, 100_000, np.random.default_rng(0))
    assert abs(values[0, 1] - block["bhattacharyya"]) < 3 * errors[0, 1] < 0.006


def weights_of(block, case):
    return np.array(block["data"]["weight"]) if case["weighted"] else np.ones(len(block["data"]["weight"]))


def test_projected_normal_regression(reference):
    block = reference["projected_normal_regression"]
    rows = encode(plain_layout(False, True, True), np.column_stack([block["data"][name] for name in "xay"]))
    for case in block["fits"]:
        data = WeightedPoints(rows, weights_of(block, case), np.array([[0, len(rows)]]))
        size = len(case["design"])
        found, value = projected_normal.fit(data, 4, list(range(size)), np.zeros((1, size, 2)), 1e6, 1e-14)
        assert close(case["coefficients"], block["tol"]) == found[0].T
        assert value[0] == close(case["log_likelihood"], block["tol"])


def test_mardia_sutton_and_von_mises_fits(reference):
    block, layout = reference["mardia_sutton_regression"], plain_layout(True, False, False)
    rows = encode(layout, np.column_stack([block["data"][name] for name in "yvx"]))
    for case in block["fits"]:
        weights, size = weights_of(block, case), len(case["design"])
        structure = Structure(layout, (frozenset(), frozenset(), frozenset(range(size - 2))))
        network = estimate(structure, ((rows.T * weights) @ rows)[None])
        variance = 1 / network.precisions[0, 2]
        assert network.coefficients[0, 4, :size] == close(case["coefficients"], block["tol"])
        assert variance == close(case["variance"], block["tol"])
        assert weights.sum() * gaussian.log_likelihood_per_row(variance, 0) == close(
            case["log_likelihood"], block["tol"]
        )
    for case in block["von_mises_fits"]:
        weights = weights_of(block, case)
        mu, kappa, a_row = von_mises.fit(np.average(rows[:, 1] + 1j * rows[:, 2], weights=weights), np.inf)
        expected = [case["mu"], case["kappa"], case["log_likelihood"]]
        assert [mu % (2 * np.pi), kappa, a_row * weights.sum()] == close(expected, block["tol"])
