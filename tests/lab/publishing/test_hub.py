"""The Hub is a folder here, behind the client's real signatures."""

import shutil
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import create_autospec

import huggingface_hub
import pytest
from fixtures import EXAMPLES, ROOT
from huggingface_hub import RepoCard

from rsic_cli import main
from rsic_core import Captioner
from rsic_core.models.checkpoint import Checkpoint, bundled_models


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
    download = create_autospec(huggingface_hub.snapshot_download, side_effect=lambda name, **_: api.folder / name)
    monkeypatch.setattr(huggingface_hub, "HfApi", lambda: api)
    monkeypatch.setattr(huggingface_hub, "snapshot_download", download)
    return api


def names(folder):
    return {path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()}


def test_a_pushed_checkpoint_is_private_has_a_card_and_loads_by_id(hub, bundled, tmp_path, capsys):
    Checkpoint.open("default").copy_to(run := tmp_path / "run")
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


def test_the_front_matter_names_the_required_gradio_and_every_encoder():
    settings = RepoCard.load(ROOT / "README.md").data.to_dict()
    assert f"gradio>={settings['sdk_version'].removesuffix('.0')}," in (ROOT / "requirements.txt").read_text()
    encoders = {Checkpoint.open(name).config.encoder for name in bundled_models()}
    assert set(settings["preload_from_hub"]) == {f"timm/{name} model.safetensors" for name in encoders}


def test_a_teams_passwords_become_a_secret_before_any_file_goes_up(hub, tmp_path, capsys):
    (tmp_path / "team.txt").write_text("lead:hunter2hunter2:lead\n")
    command = ["deploy", "someone/team", "--accounts", str(tmp_path / "team.txt")]
    assert main(command) == 2
    assert "--bucket" in capsys.readouterr().err
    hub.bucket_info.return_value.private = False
    assert main([*command, "--bucket", "someone/reviews"]) == 2
    assert "is public" in capsys.readouterr().err
    assert not hub.upload_folder.called

    hub.bucket_info.return_value.private = True
    assert main([*command, "--bucket", "someone/reviews"]) == 0
    assert hub.method_calls[-1][0] == "upload_folder"
    hub.add_space_secret.assert_called_once_with("someone/team", "RSIC_ACCOUNTS", "lead:hunter2hunter2:lead\n")
    (volume,) = hub.set_space_volumes.call_args.args[1]
    assert Path(hub.add_space_variable.call_args.args[2]).is_relative_to(volume.mount_path)
    space = hub.folder / "someone/team"
    assert not any(b"hunter2" in (space / name).read_bytes() for name in names(space))


@pytest.mark.parametrize("name", ["demo", "a/b/c", "some one/demo"])
def test_a_name_without_an_owner_is_refused(hub, name, capsys):
    assert main(["deploy", name]) == 2
    assert "OWNER/NAME" in capsys.readouterr().err
    assert not hub.method_calls
