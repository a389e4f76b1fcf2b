import pytest
from distributed import Client, LocalCluster

import bayesdial as bd
from bayesdial.errors import warn
from bayesdial.runtime import workers
from bayesdial.runtime.workers import HeldParts, map_parts


@pytest.mark.parametrize("n_parts", [20, 200])
def test_the_tasks_of_a_round_do_not_grow_with_the_parts(n_parts):
    settings = {"threads_per_worker": 1, "processes": False, "protocol": "tcp", "dashboard_address": None}
    with (
        LocalCluster(n_workers=2, host="127.0.0.1", **settings) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        held = HeldParts(client, abs, range(n_parts))
        assert held.totals(lambda part: [1]) == [n_parts]
        before = cluster.scheduler.n_tasks
        assert held.totals(lambda part: [part, 2]) == [n_parts * (n_parts - 1) // 2, 2 * n_parts]
        # One for each worker, and one that adds their sums.
        assert cluster.scheduler.n_tasks - before == 3


def test_a_worker_with_another_version_is_refused_by_name(dask_client, monkeypatch):
    def downgrade(dask_worker):
        import bayesdial

        bayesdial.__version__ = "0.0.1"
        return dask_worker.name

    address = max(dask_client.nthreads())
    name = dask_client.run(downgrade, workers=[address])[address]
    refusal = f"worker '{name}' at {address} has bayesdial 0.0.1, and this machine has {bd.__version__}"
    with pytest.raises(bd.DataError, match=refusal):
        list(map_parts(abs, [1], dask_client, "Working"))
    with pytest.raises(bd.DataError, match=refusal):
        HeldParts(dask_client, abs, [1])
    # As if it had joined after the check.
    monkeypatch.setattr(workers, "check_versions", lambda client: None)
    dask_client.retire_workers([min(dask_client.nthreads())])
    with pytest.raises(bd.DataError, match=refusal):
        list(map_parts(abs, [1], dask_client, "Working"))


def test_warnings_on_workers_reach_the_caller(dask_client):
    def doubtful(part):
        warn(f"Part {part} is odd.")
        return part

    with pytest.warns(bd.DataWarning) as caught:
        assert list(map_parts(doubtful, [1, 2], dask_client, "Working")) == [1, 2]
        assert HeldParts(dask_client, doubtful, [3, 4, 5]).totals(lambda part: [part]) == [12]
    assert sorted(str(warning.message) for warning in caught) == [f"Part {n} is odd." for n in range(1, 6)]
