import shutil

from fixtures import EXAMPLES, noise, write_tiff
from huggingface_hub import RepoCard
from PIL import Image
from playwright.sync_api import expect

from rsic_cli import main


def test_a_gallery_plays_with_no_server_and_goes_on_past_a_bad_file(tiny, tiny_model, tmp_path, new_page, capsys):
    (folder := tmp_path / "private folder").mkdir()
    shutil.copy(EXAMPLES / "forest.jpg", folder / "<b>a.jpg")
    (folder / "b.png").write_text("not a picture")
    Image.fromarray(noise(200, 1100)).save(folder / "c.png")
    site = tmp_path / "site"
    command = [
        "gallery",
        str(folder),
        str(EXAMPLES / "storage_tanks.jpg"),
        "--out",
        str(site),
        "--model",
        str(tiny_model),
    ]
    assert main(command) == 1
    assert "b.png is not a picture" in capsys.readouterr().err
    assert not any(b"private folder" in path.read_bytes() for path in site.rglob("*.*"))

    page = new_page((site / "index.html").as_uri())
    expect(page.locator("li")).to_have_count(2 + len(tiny.explain_scene(folder / "c.png").tiles))
    expect(page.get_by_text("Credits")).to_be_visible()
    page.get_by_text("<b>a.jpg").click()
    expect(page.locator(".word .text")).to_have_text(tiny.explain(EXAMPLES / "forest.jpg").caption.split())
    expect(page.get_by_label("Pause")).to_be_visible()
    page.get_by_text("All pictures").click()
    expect(page.locator("h1")).to_be_visible()

    (site / "index.html").unlink()  # as if it had been stopped
    assert main(command) == 1
    assert main(["gallery", *command[2:]]) == 2  # other pictures
    (site / "run.json").unlink()
    assert (
        main(["deploy", "someone/site", "--gallery", str(site), "--dry-run", str(staged := tmp_path / "staged")]) == 0
    )
    assert sorted(path.name for path in staged.rglob("*")) == sorted(path.name for path in site.rglob("*"))
    assert RepoCard.load(staged / "README.md").data.sdk == "static"


def test_an_empty_or_damaged_scene_is_named_and_gets_no_page_and_bands_are_obeyed(tiny_model, tmp_path, capsys):
    (folder := tmp_path / "in").mkdir()
    write_tiff(folder / "empty.tif", noise(64, 1100) * 0)
    whole = write_tiff(folder / "cut.tif", noise(2048, 64)).read_bytes()
    (folder / "cut.tif").write_bytes(whole[: len(whole) * 3 // 4])
    write_tiff(folder / "good.tif", noise())
    assert (
        main(["gallery", str(folder), "--out", str(tmp_path / "site"), "--model", str(tiny_model), "--bands", "2"]) == 1
    )
    problems = capsys.readouterr().err
    assert "cut.tif is damaged" in problems
    assert "nothing to describe in empty.tif" in problems
    (page,) = (tmp_path / "site/pages").rglob("*.html")
    assert "Band 2 of 3 is grey" in page.read_text()


def test_a_refused_command_can_be_corrected_and_run_again_inside_its_pictures(tiny_model, tmp_path):
    write_tiff(tmp_path / "a.tif", noise())
    command = ["gallery", str(tmp_path), "--out", str(tmp_path / "site"), "--model", str(tiny_model)]
    assert [main([*command, "--bands", "9"]), main(command), main(command)] == [2, 0, 0]
    assert len(list(tmp_path.glob("site/pages/*/*.html"))) == 1
