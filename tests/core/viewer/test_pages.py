from dataclasses import replace

import numpy as np
from fixtures import EXAMPLES, tiny_checkpoint
from playwright.sync_api import expect

from rsic_core import Captioner
from rsic_core.viewer.figures import HOTTEST


def test_a_file_name_stays_text_and_a_notebook_shows_the_same_viewer(tiny, new_page, tmp_path):
    result = tiny.explain(EXAMPLES / "forest.jpg")
    name = "</script><img src=x onerror=boom()>"
    (tmp_path / "cell.html").write_text(
        replace(result, picture=replace(result.picture, name=name))._repr_html_(), "utf-8-sig"
    )
    frame = new_page((tmp_path / "cell.html").as_uri()).frame_locator("iframe")
    expect(frame.locator(".notes")).to_contain_text(name)
    expect(frame.locator(".word .text")).to_have_text(result.caption.split())


def test_the_page_sums_and_scales_maps_as_python_does(tiny, new_page, tmp_path):
    result = tiny.explain(EXAMPLES / "storage_tanks.jpg")
    result.save(tmp_path / "a.html")
    page = new_page((tmp_path / "a.html").as_uri())
    maps = page.evaluate("""async () => {
        const { viewsOf } = await import("#viewer/steps.js");
        const [{ words, grid }] = JSON.parse(document.getElementById("result").textContent);
        return words.map((word) => [...viewsOf(word, grid).at(-1).map]);
    }""")
    np.testing.assert_allclose(maps, [word.heatmap.ravel() for word in result.words], rtol=2e-3, atol=1e-7)
    assert page.evaluate("import('#viewer/heat.js').then((heat) => heat.HOTTEST)") == HOTTEST


def test_a_model_that_ignores_its_attention_is_shown_to(new_page, tmp_path):
    result = Captioner.load(tiny_checkpoint(tmp_path / "model", "rethinking-paper", ["epsilon=0.9"]), None).explain(
        EXAMPLES / "forest.jpg"
    )
    assert all(word.unattended == 1 and not word.steps for word in result.words)
    result.save(tmp_path / "a.html")
    page = new_page((tmp_path / "a.html").as_uri())
    expect(page.locator(".now")).to_contain_text("100% of this word came without looking")
    expect(page.locator(".now-word .reason")).to_contain_text("It did not look")


def test_a_comparison_is_exported_with_both_models_and_a_typed_title_is_marked(tiny, new_page, tmp_path):
    seen = tiny.observe(EXAMPLES / "forest.jpg")
    tiny.explain(seen, "two planes").save(tmp_path / "a.html", tiny.explain(seen, "a tank"))
    page = new_page((tmp_path / "a.html").as_uri())
    expect(page.locator(".word .text")).to_have_text(["two", "planes", "a", "tank"])
    assert page.title() == "[two] [planes]"
