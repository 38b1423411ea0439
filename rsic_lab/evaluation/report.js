/** Points the report's links at wherever the app runs. */

const address = /** @type {HTMLInputElement} */ (document.getElementById("app"));

function relink() {
  const app = URL.parse(`${address.value.trim().replace(/\/(review)?\/*$/, "")}/review`);
  if (!app?.protocol.startsWith("http")) return;
  for (const link of document.querySelectorAll("a")) link.href = app.href + link.hash;
}

address.addEventListener("input", relink);
addEventListener("pageshow", relink);

export {};
