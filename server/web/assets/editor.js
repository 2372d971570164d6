// The editors of documents and of the access file. Uses all, on and fill from console.js.

"use strict";

const draftKey = (name) => "postern-draft:" + name;

function forgetDraft(name) {
  try {
    sessionStorage.removeItem(draftKey(name));
  } catch {
    // Storage is turned off.
  }
}

// keepDraft holds typed text in the tab until the server has saved it, along
// with the version that it started from, so that it still merges.
function keepDraft(form, field) {
  const { hash, version, resolving } = form.elements;
  const name = form.dataset.editor;
  let unsaved = "unsaved" in form.dataset;
  const store = () => {
    unsaved = true;
    try {
      sessionStorage.setItem(draftKey(name), JSON.stringify({ text: field.value, hash: hash.value, version: version.value, resolving: resolving.value }));
    } catch {
      forgetDraft(name); // too large to keep; the warning on leaving still holds
    }
  };
  let draft;
  try {
    draft = JSON.parse(sessionStorage.getItem(draftKey(name)));
  } catch {
    // Storage is turned off.
  }
  if (unsaved) {
    store();
  } else if (draft && draft.text !== field.value) {
    [field.value, hash.value, version.value, unsaved] = [draft.text, draft.hash, draft.version, true];
    resolving.value = draft.resolving;
    document.getElementById("draft").hidden = false;
  }
  field.addEventListener("input", store);
  form.addEventListener("submit", () => (unsaved = false));
  on("click", "[data-discards]", (_, event) => {
    if (unsaved && !confirm("Discard what you have typed?")) return event.preventDefault();
    unsaved = false;
    forgetDraft(name);
  });
  addEventListener("beforeunload", (event) => unsaved && event.preventDefault());
}

function selectLine(field, line) {
  const start = field.value.split("\n", line - 1).reduce((offset, text) => offset + text.length + 1, 0);
  field.focus();
  field.setSelectionRange(start, (field.value + "\n").indexOf("\n", start));
  field.scrollTop = (line - 4) * parseFloat(getComputedStyle(field).lineHeight);
}

// numberLines draws only the numbers in view, marked with what the checks found.
function numberLines(gutter, field) {
  const draw = () => {
    const style = getComputedStyle(field);
    const height = parseFloat(style.lineHeight);
    const first = Math.max(1, Math.floor(field.scrollTop / height));
    const last = Math.min(field.value.split("\n").length, first + Math.ceil(field.clientHeight / height) + 1);
    const numbers = [];
    for (let line = first; line <= last; line++) {
      const number = document.createElement("span");
      const found = all(`.findings > [data-line="${line}"]:not(.passed)`);
      number.textContent = line;
      number.className = found.some((item) => item.matches(".error")) ? "error" : found[0]?.className ?? "";
      number.title = found.map((item) => item.querySelector("div").textContent.trim()).join("\n");
      numbers.push(number);
    }
    gutter.replaceChildren(...numbers);
    if (numbers.length) numbers[0].style.marginTop = `${parseFloat(style.paddingTop) + (first - 1) * height - field.scrollTop}px`;
  };
  field.addEventListener("scroll", draw);
  field.addEventListener("input", draw);
  document.addEventListener("filled", draw);
  new ResizeObserver(draw).observe(field);
}

// offerChoices lets a conflict's buttons replace its marked lines, for as long as the text holds them.
function offerChoices(field) {
  const start = (button) => field.value.indexOf(button.closest("[data-marked]").dataset.marked);
  field.addEventListener("input", () => {
    for (const button of all("[data-keeps]")) button.disabled = start(button) < 0;
  });
  on("click", "[data-keeps]", (button) => {
    document.querySelector("[data-shows=text]")?.click();
    field.focus();
    field.setSelectionRange(start(button), start(button) + button.closest("[data-marked]").dataset.marked.length);
    // Unlike setting the value, this can be undone, so a wrong click loses nothing.
    document.execCommand("insertText", false, button.dataset.keeps);
  });
}

function startEditor(form) {
  const field = form.elements.text;
  const post = (element) => fill(element, element.dataset.post, { method: "POST", body: new URLSearchParams(new FormData(form)) });
  keepDraft(form, field);
  document.addEventListener("keydown", (event) => {
    if ((event.ctrlKey || event.metaKey) && event.key === "s") {
      event.preventDefault();
      form.requestSubmit();
    }
  });
  on("click", "[data-shows=preview]", () => post(document.getElementById("preview")));
  on("click", "[data-line] > a", (link, event) => {
    event.preventDefault();
    selectLine(field, Number(link.closest("[data-line]").dataset.line));
  });
  offerChoices(field);
  const path = form.elements.path;
  path?.setSelectionRange(path.value.length, path.value.length);

  const gutter = form.querySelector(".gutter");
  if (gutter) numberLines(gutter, field);
  const checks = document.getElementById("checks");
  if (checks) {
    // One at a time, since checking a large file takes the server a while.
    let waiting, running;
    const check = async () => {
      if (running) return soon();
      running = true;
      await post(checks);
      running = false;
    };
    const soon = () => {
      clearTimeout(waiting);
      waiting = setTimeout(check, 300);
    };
    field.addEventListener("input", soon);
    if (!checks.querySelector(".findings")) check();
  }
}

all("form[data-editor]").forEach(startEditor);
for (const notice of all("[data-saved]")) forgetDraft(notice.dataset.saved);
on("submit", "[data-signs-out]", () => sessionStorage.clear());
