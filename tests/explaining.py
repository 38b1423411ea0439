"""Uses the explain page as a person would."""

import json

from fixtures import EXAMPLES
from playwright.sync_api import expect

TANKS = EXAMPLES / "storage_tanks.jpg"
PLANT = "import planted; planted.plant_tanks()"
PHONE = {"viewport": {"width": 390, "height": 720}, "has_touch": True, "is_mobile": True}

# `network.latency` delays each answer, by a seeded share of it if there is a seed, so that some overtake others.
# With `network.drop`, the next answer to a request that holds that text is lost. With `network.refuse`, it is a 502.
NETWORK = """
const real = fetch;
window.network = { latency: 0, seed: null, drop: null, refuse: null };
window.fetch = async (address, options) => {
  const { latency, seed } = network;
  const fate = ["drop", "refuse"].find((name) => network[name] && String(options?.body).includes(network[name]));
  if (fate) network[fate] = null;
  if (seed !== null) network.seed = (seed * 75 + 74) % 65537;
  const wait = seed === null ? latency : (latency * network.seed) / 65537;
  const answer = await real(address, options);
  await new Promise((resolve) => setTimeout(resolve, wait));
  if (fate === "drop") throw new TypeError("Failed to fetch");
  return fate ? new Response("Bad Gateway", { status: 502 }) : answer;
};
"""


def opened(new_page, url, **options):
    page = new_page("data:,", **options)
    page.add_init_script(NETWORK)
    page.goto(url)
    page.wait_for_selector(".word")
    if page.viewport_size["width"] >= 1000:
        expect(field(page, "Beam")).not_to_have_value("0")
    return page


def set_network(page, **conditions):
    page.evaluate("(conditions) => void Object.assign(network, conditions)", conditions)


def settle(page):
    page.wait_for_function("explainPage.unanswered === 0 && !explainPage.uploads.underWay")


def field(page, label):
    return page.get_by_label(label, exact=True)


def enter(page, label, value, key="Enter"):
    field(page, label).fill(str(value))
    page.keyboard.press(key)


def pick(page, label, option):
    field(page, label).click()
    page.get_by_role("option", name=option, exact=True).and_(page.locator("li")).click()
    expect(page.get_by_role("listbox")).to_have_count(0)


def example(page, name):
    page.locator("#examples").get_by_role("button", name=name, exact=True).click()


def upload(page, path):
    with page.expect_file_chooser() as choosing:
        page.get_by_role("button", name="Upload or paste").click()
    choosing.value.set_files(path)


def cover(page, left, top, right, bottom):
    """In shares of the picture's sides."""
    x, y, width, height = page.evaluate("""() => {
        scrollTo(0, 0);
        const { x, y, width, height } = document.querySelector(".stage .frame").getBoundingClientRect();
        return [x, y, width, height];
    }""")
    page.mouse.move(x + left * width, y + top * height)
    page.mouse.down()
    page.mouse.move(x + right * width, y + bottom * height)
    page.mouse.up()


def words(page):
    return page.locator(".word .text")


def parts(page):
    return page.locator(".parts .label")


def error(page):
    return page.locator(".toast-wrap")


def download(page, kind=None):
    if kind:
        pick(page, "Format", kind)
    with page.expect_download() as saving:
        page.get_by_role("button", name="Download").click()
    return saving.value


def exported(page, kind="JSON"):
    return json.loads(download(page, kind).path().read_text())
