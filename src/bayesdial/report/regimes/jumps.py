"""The diagram of regimes, with an arrow and a rate for each jump."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_hex, to_rgb
from matplotlib.figure import Figure

from bayesdial.directional.estimators.regime_model import RegimeModel
from bayesdial.report.checks import require_kind
from bayesdial.report.style import canvas, palette
from bayesdial.report.style.state_diagram import MOST_STATES, draw_states

_RARE = 0.1  # of a regime's exits
_TINT = 0.42


def plot_regime_jumps(model: RegimeModel, *, ax: Axes | None = None) -> Figure:
    """Draw the regimes with their shares of the rows, and an arrow with its rate for each jump.

    Jumps that make up under a tenth of a regime's exits are left out, but for its commonest.
    Of more than eight regimes, the largest are shown.
    """
    require_kind(model, RegimeModel, "RegimeModel")
    fitted, size = model.fitted_, min(model.n_regimes_, MOST_STATES)
    rates, exits = model.rates_[:size, :size], model.rates_.sum(axis=1)[:size, None]
    is_drawn = (rates > 0) & (rates >= np.minimum(_RARE * exits, rates.max(axis=1, keepdims=True)))
    ax = draw_states(
        ax,
        [f"{regime}: {model.weights_[regime]:.0%}" for regime in range(size)],
        rates,
        allowed=is_drawn,
        unsettled=np.tile((fitted.is_seldom_left | fitted.is_brief)[:size, None], size),
        absorbing=np.zeros(size, bool),
        colours=[regime_tint(regime) for regime in range(size)],
    )
    title = f"Jumps between regimes per {fitted.time_unit_in_words(plural=False)}"
    if np.count_nonzero(is_drawn) < np.count_nonzero(rates):
        title += ", without the rare ones"
    if size < model.n_regimes_:
        title += f", the {size} largest of {model.n_regimes_} regimes"
    return canvas.finished(ax, title)


def regime_tint(regime: int) -> str:
    """A regime's colour, pale enough for text and lines to stand on."""
    red, green, blue = (1 - _TINT * (1 - part) for part in to_rgb(palette.category_colour(regime)))
    return to_hex((red, green, blue))
