import threading
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import replace

import pytest
from fixtures import noise, write_tiff

from rsic_app.limits import PUBLIC
from rsic_app.scenes import OpenScenes
from rsic_app.scheduler import BACKLOG, Scheduler
from rsic_core import InputError


def test_a_public_server_refuses_too_many_tiles_and_too_many_pixels(tiny, tmp_path):
    limits = replace(PUBLIC, pixels=10**6)
    raster = limits.open(write_tiff(tmp_path / "a.tif", noise(1000, 1000)))
    assert len(limits.allowed(tiny.scene(raster, 83)).grid) == PUBLIC.tiles
    with pytest.raises(InputError, match="169 tiles, and this server's limit is 144"):
        limits.allowed(tiny.scene(raster, 77))
    with pytest.raises(InputError, match="limit of 1 megapixels"):
        limits.open(write_tiff(tmp_path / "b.tif", noise(1000, 1001)))


def test_one_visitors_scenes_never_push_out_or_open_anothers():
    scenes = OpenScenes()
    scenes.add("first", "key", "finished")
    for size in range(100):
        scenes.add("second", f"tiles of {size}", "begun")
    assert [scenes.get(visitor, "key") for visitor in ("first", "second")] == ["finished", None]
    assert [scenes.get("second", f"tiles of {size}") for size in (95, 96)] == [None, "begun"]


def test_one_job_past_the_backlog_is_told_to_wait_and_the_rest_are_served():
    go, scheduler = threading.Event(), Scheduler()
    with ThreadPoolExecutor(BACKLOG + 1) as visitors:
        jobs = [visitors.submit(scheduler.run, lambda: go.wait(60)) for _ in range(BACKLOG + 1)]
        refused = next(as_completed(jobs))
        go.set()
    assert "busy" in str(refused.exception())
    assert [job.result() for job in jobs if job is not refused] == [True] * BACKLOG
    assert scheduler.run(lambda: "again") == "again"
