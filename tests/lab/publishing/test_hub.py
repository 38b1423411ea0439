"""The Hub is a folder here, behind the client's real signatures."""

import shutil
import time
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import create_autospec

import huggingface_hub
import pytest
import timm
from fixtures import EXAMPLES, ROOT
from hub_stand_in import stand_in
from huggingface_hub import RepoCard, Volume

from rsic_cli import main
from rsic_core import Captioner, InputError
from rsic_core.models.checkpoint import Checkpoint, bundled_models
from rsic_lab.checkpoints import copy_checkpoint
from rsic_lab.matching import Matcher


@pytest.fixture
def hub(tmp_path, monkeypatch):
    def upload(*, repo_id, folder_path, **_):
        shutil.rmtree(tmp_path / "hub" / repo_id, ignore_errors=True)
        shutil.copytree(folder_path, tmp_path / "hub" / repo_id)

    api = create_autospec(huggingface_hub.HfApi, instance=True)
    api.endpoint, api.folder = "http://127.0.0.1", tmp_path / "hub"
    api.repo_exists.side_effect = lambda name, **_: (api.folder / name).exists()
    api.upload_folder.side_effect = upload
    api.bucket_info.return_value = SimpleNamespace(private=True)
    api.get_space_runtime.return_value = SimpleNamespace(volumes=None)
    download = create_autospec(huggingface_hub.snapshot_download, side_effect=lambda name, **_: api.folder / name)
    monkeypatch.setattr(huggingface_hub, "HfApi", lambda: api)
    monkeypatch.setattr(huggingface_hub, "snapshot_download", download)
    return api


def names(folder):
    return {path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()}


def test_a_pushed_checkpoint_is_private_has_a_card_and_loads_by_id(hub, bundled, tmp_path, capsys):
    copy_checkpoint(Checkpoint.open("default"), run := tmp_path / "run")
    (run / "resume.pt").touch()
    assert main(["push", str(run), "someone/captioner"]) == 0
    assert hub.create_repo.call_args.kwargs["private"]
    assert "resume.pt" not in names(hub.folder / "someone/captioner")
    card = RepoCard.load(hub.folder / "someone/captioner/README.md")
    assert card.data.pipeline_tag == "image-to-text"
    assert "Val CIDEr on UCM_captions" in card.text
    assert str(tmp_path) not in card.text
    picture = EXAMPLES / "forest.jpg"
    assert Captioner.load("someone/captioner").explain(picture).caption == bundled.explain(picture).caption

    assert main(["push", str(run), "someone/captioner"]) == 2
    assert "--update" in capsys.readouterr().err
    assert main(["push", str(run), "someone/captioner", "--update"]) == 0
    assert hub.upload_folder.call_count == 2


def test_a_space_gets_the_dry_runs_files_and_nothing_else(hub, tiny_model, tmp_path):
    for more in ([], ["--dry-run", str(tmp_path / "staged")]):
        assert main(["deploy", "someone/demo", "--model", str(tiny_model), *more]) == 0
    assert hub.upload_folder.call_count == 1
    assert names(tmp_path / "staged") == names(space := hub.folder / "someone/demo")
    assert {Path(name).parts[0] for name in names(space)} == {
        *("LICENSE", "README.md", "app.py", "requirements.txt"),
        *("assets", "rsic_app", "rsic_cli", "rsic_core", "rsic_lab", "yours"),
    }
    assert (space / "LICENSE").read_text() == (ROOT / "LICENSE").read_text()
    assert RepoCard.load(space / "README.md").data.to_dict() == RepoCard.load(ROOT / "README.md").data.to_dict()


def test_the_front_matter_names_the_required_python_and_gradio_and_every_encoder():
    settings = RepoCard.load(ROOT / "README.md").data.to_dict()
    assert f"gradio>={settings['sdk_version']}," in (ROOT / "requirements.txt").read_text()
    assert settings["python_version"] == (ROOT / ".python-version").read_text().strip()
    encoders = {timm.get_pretrained_cfg(Checkpoint.open(name).config.encoder).hf_hub_id for name in bundled_models()}
    assert set(settings["preload_from_hub"]) == {f"{repository} model.safetensors" for repository in encoders}


@pytest.fixture
def team(tmp_path, monkeypatch):
    monkeypatch.setenv("RSIC_BUCKET_TOKEN", "reads-the-bucket")
    (tmp_path / "team.txt").write_text("lead:hunter2hunter2:lead\n")
    return ["deploy", "someone/team", "--accounts", str(tmp_path / "team.txt"), "--bucket", "someone/reviews"]


def test_a_teams_passwords_become_a_secret_before_any_file_goes_up(hub, team):
    assert main(team) == 0
    assert hub.method_calls[-1][0] == "upload_folder"
    secrets, variables = (
        {c.args[1]: c.args[2] for c in m.call_args_list} for m in (hub.add_space_secret, hub.add_space_variable)
    )
    assert secrets == {"RSIC_ACCOUNTS": "lead:hunter2hunter2:lead\n", "RSIC_BUCKET_TOKEN": "reads-the-bucket"}
    assert variables == {"RSIC_RECORDS": "/data/reviews", "RSIC_BUCKET": "someone/reviews/reviews"}
    assert [volume.mount_path for volume in hub.set_space_volumes.call_args.args[1]] == ["/data"]
    space = hub.folder / "someone/team"
    assert not any(b"hunter2" in (space / name).read_bytes() for name in names(space))


def test_a_refused_deploy_has_created_nothing(hub, team, capsys, monkeypatch):
    assert main(team[:-2]) == 2
    assert "--bucket" in capsys.readouterr().err
    hub.bucket_info.return_value.private = False
    assert main(team) == 2
    assert "is public" in capsys.readouterr().err
    hub.bucket_info.return_value.private = True
    monkeypatch.delenv("RSIC_BUCKET_TOKEN")
    assert main(team) == 2
    assert "RSIC_BUCKET_TOKEN" in capsys.readouterr().err
    assert {call[0] for call in hub.method_calls} == {"repo_exists", "bucket_info"}


def test_an_update_keeps_other_volumes_and_never_replaces_one(hub, team, capsys):
    (hub.folder / "someone/team").mkdir(parents=True)
    hub.get_space_runtime.return_value.volumes = [theirs := Volume(type="dataset", source="a/b", mount_path="/data")]
    assert main([*team, "--update"]) == 2
    assert "has a/b at /data" in capsys.readouterr().err
    theirs.mount_path = "/pictures"
    assert main([*team, "--update"]) == 0
    assert [volume.source for volume in hub.set_space_volumes.call_args.args[1]] == ["a/b", "someone/reviews"]
    hub.get_space_variables.return_value = {"RSIC_RECORDS": "/data/reviews"}  # from before the Hub was asked
    assert main(["deploy", "someone/team", "--update"]) == 2


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        ((402, {"error": "Pay"}), "paid plan"),
        ((429, {}), "Too many requests"),
        ((403, {}), "token"),
        ((502, b"<html>"), "again later"),
        ((200, b"<html>"), "could not be read"),
        (None, "could not be reached"),
    ],
)
def test_whatever_the_real_client_raises_becomes_its_cause(tiny_model, monkeypatch, capsys, reply, message):
    with stand_in(lambda path, _: reply if path.endswith("/create") else (404, {})) as address:
        api = huggingface_hub.HfApi(address, token="token")
        monkeypatch.setattr(api, "repo_exists", lambda *_, **__: False)
        monkeypatch.setattr(huggingface_hub, "HfApi", lambda: api)
        assert main(["push", str(tiny_model), "someone/model"]) == 2
    error = capsys.readouterr().err
    assert message in error
    assert ("token" in error) == (message == "token")


def test_a_refused_readme_is_named(tiny_model, monkeypatch, capsys):
    def answer(path, _):
        replies = {"create": (200, {"url": f"{address}/a/b"}), "validate-yaml": (400, {"errors": [{"message": "No."}]})}
        return replies.get(path.rpartition("/")[2], (404, {}, {"X-Error-Code": "RepoNotFound"}))

    with stand_in(answer) as address:
        api = huggingface_hub.HfApi(address, token="token")
        monkeypatch.setattr(api, "list_repo_files", lambda **_: [])
        monkeypatch.setattr(huggingface_hub, "HfApi", lambda: api)
        assert main(["push", str(tiny_model), "a/b"]) == 2
    assert "again with --update: Invalid metadata in README.md. - No." in capsys.readouterr().err


@pytest.mark.parametrize("download", [Checkpoint.open, Matcher.load])
@pytest.mark.parametrize(
    ("reply", "message"),
    [
        ((200, b"", {"Content-Length": "99", "ETag": "e", "X-Repo-Commit": "a" * 40}), "the connection dropped"),
        ((502, b"<html>"), r"502, Bad Gateway\. Try again later"),
        ((402, {"error": "Pay"}), "paid plan"),
        ((429, b"<html>"), r"429, Too Many Requests\. Too many"),
    ],
)
def test_a_failed_download_names_its_cause(tmp_path, monkeypatch, download, reply, message):
    monkeypatch.setattr(time, "sleep", lambda _: None)
    with stand_in(lambda *_: reply) as address:
        template = address + "/{repo_id}/resolve/{revision}/{filename}"
        for name, value in {
            "ENDPOINT": address,
            "HUGGINGFACE_CO_URL_TEMPLATE": template,
            "HF_HUB_CACHE": tmp_path,
            "HF_HUB_ETAG_TIMEOUT": 1_500_000_000,  # as it is set behind some mirrors
        }.items():
            monkeypatch.setattr(huggingface_hub.constants, name, value)
        with pytest.raises(InputError, match=message):
            download("a/b")


def test_a_space_is_staged_where_only_the_requirements_were_installed(tmp_path, monkeypatch):
    monkeypatch.delattr("rsic_lab.publishing.space.distribution")
    assert main(["deploy", "someone/demo", "--dry-run", str(tmp_path)]) == 0
    assert (tmp_path / "requirements.txt").read_text() == (ROOT / "requirements.txt").read_text()


@pytest.mark.parametrize("name", ["demo", "a/b/c", "some one/demo"])
def test_a_name_without_an_owner_is_refused(hub, name, capsys):
    assert main(["deploy", name]) == 2
    assert "OWNER/NAME" in capsys.readouterr().err
    assert not hub.method_calls
