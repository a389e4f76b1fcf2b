"""How many clusters a mixture has, and how far apart they are."""

import math

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter

from bayesdial.directional.estimators.mixture import DirectionalMixture
from bayesdial.directional.estimators.regime_model import RegimeModel
from bayesdial.report.checks import require_kind
from bayesdial.report.style import canvas, palette, text
from bayesdial.report.style.heat_map import heat_map, log_scale
from bayesdial.sequences.estimators.mixture import CTBNMixture

_DRAWS, _MOST_TICKS = 5000, 12


def plot_bic(mixture: DirectionalMixture | RegimeModel | CTBNMixture, *, ax: Axes | None = None) -> Figure:
    """Draw the best BIC for each number of clusters, regimes or types, and ring the chosen one."""
    mixture = mixture.mixture_ if isinstance(mixture, RegimeModel) else mixture
    if not isinstance(mixture, CTBNMixture):
        require_kind(mixture, DirectionalMixture, "DirectionalMixture, a RegimeModel or a CTBNMixture")
    sizes, bics = zip(*sorted(mixture.bic_by_k_.items()), strict=True)
    ax = canvas.axes(ax, (4.0, 3.0))
    ax.plot(sizes, bics, "o-", color=palette.BLUE, markersize=4, linewidth=1.3)
    chosen = mixture.n_clusters_
    ax.plot(chosen, mixture.bic_by_k_[chosen], "o", ms=11, mfc="none", mec=palette.VERMILION, mew=1.5)
    ax.set_xticks(sizes[:: math.ceil(len(sizes) / _MOST_TICKS)])
    ax.yaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:,.10g}"))
    ax.margins(0.08)
    ax.grid(axis="y", color=canvas.FAINT, linewidth=0.6)
    noun = "type" if isinstance(mixture, CTBNMixture) else mixture.fitted_.noun
    title = f"The model has {text.counted(chosen, noun)}"
    return canvas.finished(ax, title, f"number of {noun}s", "BIC (lower is better)")


def plot_divergences(mixture: DirectionalMixture, kind: str = "kl", *, ax: Axes | None = None) -> Figure:
    """Draw the "kl" or "bhattacharyya" divergences between clusters. Pale pairs are alike."""
    require_kind(mixture, DirectionalMixture, "DirectionalMixture")
    values = mixture.divergences(kind, n_draws=_DRAWS)
    np.fill_diagonal(values, np.nan)
    names = [str(k) for k in range(len(values))]
    finite = values[np.isfinite(values)]
    wide = finite.size > 0 and finite.max() > 30 * finite.min()
    scale = log_scale(finite) if wide else Normalize(0, finite.max(initial=0) or 1)
    ax = heat_map(ax, values, names, names, scale, "nats", lambda *cell: text.number(values[cell], 2))
    title = "Kullback–Leibler divergence, KL(p‖q)" if kind == "kl" else "Bhattacharyya distance"
    return canvas.finished(ax, title, "cluster q", "cluster p")
