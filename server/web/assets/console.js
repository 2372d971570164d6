// What every page of the console does in the browser. The server renders all
// HTML; this only fetches it, and handles keys, menus and the clock.

"use strict";

const all = (selector, root = document) => [...root.querySelectorAll(selector)];

const on = (type, selector, handle, options) =>
  document.addEventListener(type, (event) => {
    const element = event.target.closest?.(selector);
    if (element) handle(element, event);
  }, options);

const timeFormats = {
  full: { dateStyle: "medium", timeStyle: "medium" },
  day: { month: "short", day: "numeric" },
  minute: { hour: "2-digit", minute: "2-digit", hourCycle: "h23" },
  second: { month: "short", day: "numeric", hour: "2-digit", minute: "2-digit", second: "2-digit", hourCycle: "h23" },
};

function localizeTimes(root) {
  for (const time of all("time[datetime]", root)) {
    const date = new Date(time.dateTime);
    time.title = date.toLocaleString(undefined, timeFormats.full);
    if (time.dataset.format) time.textContent = date.toLocaleString(undefined, timeFormats[time.dataset.format]);
  }
}

// fill puts a fragment from the server into an element, and returns whether
// one came. A later call for the same element cancels an earlier one.
const filling = new WeakMap();
async function fill(element, url, options = {}) {
  filling.get(element)?.abort();
  const request = new AbortController();
  filling.set(element, request);
  try {
    const response = await fetch(url, { ...options, headers: { "X-Part": "yes" }, signal: request.signal, redirect: "error" });
    const came = response.headers.has("X-Part");
    element.toggleAttribute("data-failed", !came && response.status !== 204);
    if (came) element.innerHTML = await response.text();
    if (response.headers.has("X-Next")) element.dataset.poll = response.headers.get("X-Next");
    if (!came) return false;
  } catch {
    element.toggleAttribute("data-failed", !request.signal.aborted);
    return false;
  }
  localizeTimes(element);
  element.dispatchEvent(new Event("filled", { bubbles: true }));
  return true;
}

// A live region asks the address in its data-poll, and gets 204 while there is
// no news. The answer's X-Next is the address to ask from then on.
async function poll(region) {
  const paused = document.querySelector("[data-pause][aria-pressed=true]");
  if (!document.hidden && !paused && !region.querySelector(":focus-visible")) {
    await fill(region, region.dataset.poll);
  }
  setTimeout(poll, 2000, region);
}

// The server searches one stretch of a long log at a time, and this asks for the rest.
async function searchFurther() {
  const link = document.querySelector("[data-further]");
  const rest = document.createElement("div");
  if (!link || !(await fill(rest, link.dataset.further)) || !link.isConnected) return;
  const box = link.closest(".box");
  rest.querySelector("tbody")?.prepend(...all("tbody > tr", box));
  box.replaceChildren(...rest.children);
  searchFurther();
}

on("filled", "#log", searchFurther);

function showTheme() {
  for (const button of all("[data-set-theme]")) {
    button.ariaPressed = button.dataset.setTheme === (document.documentElement.dataset.theme ?? "system");
  }
}

on("click", "[data-set-theme]", (button) => {
  document.documentElement.dataset.theme = button.dataset.setTheme;
  showTheme();
  localStorage.setItem("postern-theme", button.dataset.setTheme);
});

on("click", "[data-pause]", (button) => (button.ariaPressed = button.ariaPressed !== "true"));

on("click", "[data-opens]", (button) => document.getElementById(button.dataset.opens).showModal());

on("click", "[data-closes]", (button) => button.closest("dialog").close());

on("click", "[data-shows]", (tab) => {
  for (const other of tab.parentElement.children) {
    other.ariaPressed = other === tab;
    document.getElementById(other.dataset.shows).hidden = other !== tab;
  }
});

on("click", "[data-copies]", async (button) => {
  const source = document.getElementById(button.dataset.copies);
  const label = button.querySelector("span");
  try {
    await navigator.clipboard.writeText(source.textContent);
    label.textContent = "Copied";
  } catch {
    getSelection().selectAllChildren(source);
    label.textContent = "Selected";
  }
  setTimeout(() => (label.textContent = "Copy"), 2000);
});

on("click", "a[data-fills]", async (link, event) => {
  if (event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  const target = document.getElementById(link.dataset.fills);
  if (!(await fill(target, link.href))) location.assign(link.href);
  else if (target.matches("dialog")) target.showModal();
  else target.querySelector("a")?.focus({ preventScroll: true });
});

on("change", "[data-reveals]", (field) => field.form.classList.add("revealed"));

on("change", "[data-submits]", (field) => field.form.requestSubmit());

on("toggle", "details[open]", (details) => {
  const lazy = details.querySelector("[data-load]");
  if (lazy?.closest("details") !== details) return;
  fill(lazy, lazy.dataset.load).then((filled) => filled && delete lazy.dataset.load);
}, { capture: true });

on("click", "[data-more]", async (button) => {
  const rest = document.createElement("ul");
  if (await fill(rest, button.dataset.more)) {
    const first = rest.querySelector("input");
    button.closest("li").replaceWith(...rest.children);
    first?.focus();
  }
});

for (const type of ["click", "focusin"]) {
  document.addEventListener(type, (event) => {
    for (const menu of all(".menu[open]")) menu.open = menu.contains(event.target);
  });
}

document.addEventListener("keydown", (event) => {
  const menu = document.querySelector(".menu[open]");
  if (event.key === "Escape" && menu) {
    menu.open = false;
    menu.querySelector("summary").focus();
  }
  const typing = event.target.matches("input, textarea, select") || document.querySelector("dialog[open]");
  if (event.key === "/" && !typing && !event.ctrlKey && !event.metaKey) {
    const field = all("input[name=q]").findLast((input) => input.checkVisibility());
    if (field) event.preventDefault();
    field?.select();
  }
});

localizeTimes(document);
showTheme();
searchFurther();
for (const region of all("[data-poll]")) setTimeout(poll, 1000, region);
for (const lazy of all("[data-load]")) {
  if (lazy.closest("details")) continue;
  fill(lazy, lazy.dataset.load).then((filled) => filled || (lazy.textContent = "This could not be loaded. Reload the page to try again."));
}
document.querySelector(".tree [aria-current]")?.scrollIntoView({ block: "nearest" });

// A page that shows a secret answers a post, which a reload must not repeat.
const settled = document.querySelector("[data-address]");
if (settled) history.replaceState(null, "", settled.dataset.address);
