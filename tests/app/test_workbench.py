import threading
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import replace

import pytest
from fixtures import noise, write_tiff

from rsic_app.workbench import BACKLOG, PUBLIC, Workbench
from rsic_core import InputError


@pytest.fixture
def bench(tiny_model):
    return Workbench(str(tiny_model), None, replace(PUBLIC, pixels=10**6))


def test_a_public_server_refuses_too_many_tiles_and_too_many_pixels(bench, tmp_path):
    raster = bench.open(write_tiff(tmp_path / "a.tif", noise(832, 832)))
    assert len(bench.scene_of(raster, bench.captioner(), 70).grid) == PUBLIC.tiles
    with pytest.raises(InputError, match="169 tiles, and this server's limit is 144"):
        bench.scene_of(raster, bench.captioner(), 64)
    with pytest.raises(InputError, match="limit of 1 megapixels"):
        bench.open(write_tiff(tmp_path / "b.tif", noise(1000, 1001)))


def test_one_job_past_the_backlog_is_told_to_wait_and_the_rest_are_served(bench):
    go = threading.Event()
    with ThreadPoolExecutor(BACKLOG + 1) as visitors:
        jobs = [visitors.submit(bench.run, lambda: go.wait(60)) for _ in range(BACKLOG + 1)]
        refused = next(as_completed(jobs))
        go.set()
    assert "busy" in str(refused.exception())
    assert [job.result() for job in jobs if job is not refused] == [True] * BACKLOG
    assert bench.run(lambda: "again") == "again"
