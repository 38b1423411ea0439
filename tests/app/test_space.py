"""The staged folder, run with a Space's variables. It is told to listen on loopback only."""

import os
import subprocess
import sys

import httpx
import pytest
from fixtures import free_port
from hub_stand_in import listing, stand_in
from reviewing import expect_item, sign_in
from serving import running_app

from rsic_cli import main

SPACE = {"SPACE_ID": "someone/demo", "SYSTEM": "spaces", "RSIC_ACCOUNTS": "\ufefflead:a-long-password:lead\r\n"}
MOUNT = """
import psutil, types
psutil.disk_partitions = lambda all: [types.SimpleNamespace(mountpoint={!r}, fstype="fuse")]
"""


@pytest.fixture(scope="module")
def staged(tmp_path_factory):
    folder = tmp_path_factory.mktemp("space")
    assert main(["deploy", "someone/demo", "--dry-run", str(folder)]) == 0
    return folder


def test_a_teams_reviews_survive_a_wiped_disk(staged, tiny, tiny_model, tmp_path, new_page):
    def session(disk, hub):
        (disk := tmp_path / disk).mkdir()
        options = {"prelude": MOUNT.format(str(tmp_path / "data")), "RSIC_RECORDS": str(tmp_path / "data/reviews")}
        options |= {"HF_ENDPOINT": hub, "RSIC_BUCKET": "someone/bucket/reviews", "RSIC_BUCKET_TOKEN": "token"}
        return running_app(disk, "--host", "127.0.0.1", "--model", tiny_model, cwd=staged, **options, **SPACE)

    def log_in(url):
        assert httpx.get(f"{url}/config").status_code == 401
        return sign_in(new_page("data:,", on_space=True), url, "lead", "a-long-password")

    arrived = listing(tmp_path / "data/reviews")
    with stand_in(arrived) as hub, session("first", hub) as app:
        page = log_in(app.url)
        page.get_by_text("Try it on the examples").click()
        expect_item(page, "1 of 10")
        page.keyboard.press("c")
        expect_item(page, "2 of 10")
        app.process.kill()
    with stand_in(arrived) as hub, session("second", hub) as app:
        expect_item(log_in(app.url), "1 of 9 · dense_houses.jpg")


@pytest.mark.parametrize(("mounted", "message"), [(False, "mount a bucket"), (True, "RSIC_BUCKET_TOKEN")])
def test_a_team_is_refused_without_lasting_storage(staged, tmp_path, mounted, message):
    script = (
        f"{MOUNT.format(str(tmp_path) if mounted else '/elsewhere')}from rsic_cli import main\nraise SystemExit(main())"
    )
    done = subprocess.run(
        [sys.executable, "-c", script, "app", "--host", "127.0.0.1", "--port", str(free_port())],
        cwd=staged,
        env=os.environ | SPACE | {"RSIC_RECORDS": str(tmp_path / "reviews")},
        capture_output=True,
        text=True,
        timeout=60,
    )
    assert done.returncode == 2
    assert message in done.stderr
    assert not (tmp_path / "reviews").exists()
