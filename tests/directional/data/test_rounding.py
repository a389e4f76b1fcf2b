import numpy as np
import pytest

import bayesdial as bd
from bayesdial.directional.data.rounding import rounding_step


def test_rounding_steps_of_real_weather():
    jfk = bd.datasets.airport_weather().filter(airport="JFK")
    for name, step in {"wind_speed": 1.15078, "temp": 1, "pressure": 0.1, "precip": 0.01}.items():
        assert rounding_step(jfk[name].drop_nulls().to_numpy()) == pytest.approx(step, rel=0.1)
    assert rounding_step(jfk["wind_dir"].drop_nulls().to_numpy(), 360) == 10
    assert rounding_step(np.random.default_rng(0).normal(size=50)) == 0


def test_the_step_is_that_of_the_values_with_weight():
    values = np.concatenate([np.arange(0.0, 100, 10), np.tile(np.arange(200.0, 220), 2)])
    assert rounding_step(values) == 1
    assert rounding_step(values, weights=np.where(values < 200, 100, 1)) == 10
    assert rounding_step(values, weights=np.full(len(values), 0.1)) == 1
