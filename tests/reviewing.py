"""Drives the review page as a person does."""

import json
import zipfile

from playwright.sync_api import expect

from rsic_lab.evaluation.run import Evaluation


def predictions_run(folder, data, caption_of, name="said.json"):
    """An evaluation of another system's captions for the pictures 0.png, 1.png and so on."""
    rows = [{"file": path.name, "caption": caption_of(int(path.stem))} for path in data.glob("*.png")]
    (folder / name).write_text(json.dumps(rows))
    Evaluation(str(data), run := folder / name.split(".")[0], model=str(folder / name), skip=["java"]).run()
    return run


def give_name(page, name):
    page.get_by_label("Your name").fill(name)
    page.keyboard.press("Enter")
    return page


def sign_in(page, url, name, password):
    page.request.post(f"{url}/login", form={"username": name, "password": password})
    page.goto(f"{url}/review")
    return page


def expect_item(page, text):
    expect(page.locator(".place")).to_contain_text(text, use_inner_text=True)
    expect(page.locator(".place")).to_be_visible()
    page.evaluate("new Promise((drawn) => requestAnimationFrame(() => setTimeout(drawn)))")  # nobody types sooner


def expect_message(page, text):
    expect(page.get_by_role("status").filter(has_text=text).first).to_be_visible()


def go_to(page, tab):
    page.get_by_role("radio", name=tab).check()


def choose(page, menu, option):
    page.get_by_label(menu, exact=True).click()
    page.get_by_role("option", name=option).click()
    expect(page.get_by_role("option", name=option)).to_have_count(0)


def add(page, pictures, captions=(), with_model=None):
    for box, files in (("pictures", pictures), ("captions", captions)):
        if files:
            expect(page.locator(f"#review-{box}")).to_be_visible()
            page.locator(f"#review-{box} input[type=file]").set_input_files(files)
            expect(page.locator(f"#review-{box} > button")).to_contain_text("✕")
    own = page.get_by_label("Caption the pictures with this app's model")
    expect(own).to_be_checked(checked=not captions)
    if with_model is not None:
        own.set_checked(with_model)
    page.get_by_role("button", name="Add for review").click()


def export(page, path):
    with page.expect_download() as download:
        page.get_by_role("button", name="Export", exact=True).click()
    download.value.save_as(path)
    return zipfile.ZipFile(path)


def exported_reviews(page, path):
    return [json.loads(line) for line in export(page, path).read("reviews.jsonl").splitlines()]
