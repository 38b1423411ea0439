"""What rsic_app/gradio_internals.py and static/gradio_internals.js assume, checked against a bare Gradio app."""

import json
from pathlib import Path

import gradio as gr
import httpx
import pytest
from fixtures import free_port, python
from playwright.sync_api import expect

from rsic_app import gradio_internals
from rsic_app.components import STATIC, theme

# Each was read for whether it fetches an address, or hands out a file or another visitor's calls.
ROUTES = Path(__file__).with_name("gradio_routes.txt")


@pytest.fixture(scope="module")
def bare():
    with gr.Blocks(analytics_enabled=False) as app:
        gr.UploadButton()
        text = gr.Textbox(label="text")
        gr.Button("check").click(lambda _: None, text, validator=lambda _: gr.validate(False, "no"), api_name="check")
        gr.Button("set").click(None, None, text, js="() => internals.update({ value: 'new', label: 'renamed' })")
        gr.HTML(js_on_load="window.component = { trigger }")
    server, url, _ = app.launch(server_port=free_port(), prevent_thread_lock=True, quiet=True, theme=theme())
    yield server, url
    app.close()


def test_gradio_has_no_route_that_the_guard_has_not_considered(bare):
    paths = {path.rstrip("/") for path in bare[0].openapi()["paths"] if path.startswith("/gradio_api/")}
    assert paths == set(ROUTES.read_text().split())
    assert any(path.startswith(gradio_internals.FILE_ROUTE) for path in paths)
    for closed in gradio_internals.CLOSED_ROUTES.pattern.partition("(")[2].rstrip(")").split("|"):
        assert any(path.startswith(f"/gradio_api/{closed}") for path in paths)


def test_importing_gradio_opens_no_type_stub():
    watch = "sys.addaudithook(lambda event, given: event == 'open' and str(given[0]).endswith('.pyi') and print(given))"
    done = python("-c", f"import sys, rsic_app; {watch}; import gradio; print('imported')")
    assert done.stdout.strip() == "imported"


def test_an_upload_lies_in_a_hashed_folder_and_is_named_by_its_path(bare):
    address = f"{bare[1]}gradio_api/upload"
    assert gradio_internals.UPLOAD_ROUTE.search(address)
    (path,) = httpx.post(address, files={"files": ("a.txt", b"a")}).json()
    assert gradio_internals.UPLOAD_FOLDER.fullmatch(Path(path).parent.name)
    assert gradio_internals.named_files(json.dumps({"data": [gr.FileData(path=path).model_dump()]}).encode()) == [path]
    Path(path).unlink()


def test_a_failed_validator_answers_as_the_guard_does(bare):
    answer = httpx.post(f"{bare[1]}gradio_api/call/check", json={"data": [""]})
    status, content = gradio_internals.refusal_of_input("no")
    assert answer.status_code == status
    assert answer.json()["detail"][0] | {"parameter_name": "file"} == content["detail"][0]


def test_the_scripts_can_update_a_control_show_an_error_and_see_a_chosen_file(bare, new_page):
    page = new_page(bare[1])
    page.wait_for_function("window.component")
    page.route("**/internals.js", lambda route: route.fulfill(path=STATIC / "gradio_internals.js"))
    page.evaluate("""async () => {
        window.internals = await import("./internals.js");
        internals.onFileChosen((file) => internals.showError(component, file.name));
    }""")
    page.get_by_role("button", name="set", exact=True).click()
    expect(page.get_by_label("renamed")).to_have_value("new")
    page.locator("input[type=file]").set_input_files({"name": "<b>a.txt", "mimeType": "text/plain", "buffer": b"a"})
    expect(page.locator(".toast-wrap")).to_contain_text("<b>a.txt")
