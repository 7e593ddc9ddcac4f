// Conveniences. Every page works without this script.
"use strict";

const all = (selector, root = document) => [...root.querySelectorAll(selector)];

for (const [selector, act] of [["[data-print]", () => print()], ["[data-back]", () => history.back()]]) {
  for (const button of all(selector)) {
    button.hidden = false;
    button.addEventListener("click", act);
  }
}

// An invitation's link holds its code.
const invitation = document.getElementById("field-invitation");
if (invitation && location.hash.startsWith("#eqi_")) {
  invitation.value = location.hash.slice(1);
  history.replaceState(null, "", location.pathname);
}

// Reloading a page that shows a secret once must not send its form again.
if (document.querySelector("[data-once]")) history.replaceState(null, "", location.href);

// A second click, while the first is on its way, sends nothing.
let sentAt = -Infinity;
addEventListener("pageshow", () => (sentAt = -Infinity));
addEventListener("submit", (event) => {
  if (event.target.method !== "post") return;
  if (event.timeStamp - sentAt < 5000) event.preventDefault();
  else sentAt = event.timeStamp;
});

// Typing is not being idle.
let seenAt = Date.now();
addEventListener("input", () => {
  if (Date.now() - seenAt < 60000 || !document.querySelector('[action="/log-out"]')) return;
  seenAt = Date.now();
  fetch("/session", { redirect: "manual" }).catch(() => {});
});

// Follow a job, for ten minutes at most, so that a forgotten page does not keep its session open.
async function follow(wait, until) {
  if (!document.querySelector("[data-live]") || Date.now() > until) return;
  await new Promise((resolve) => setTimeout(resolve, wait));
  const answer = await fetch(location.href).catch(() => null);
  if (answer?.redirected) return location.reload();
  if (answer?.ok) {
    const page = new DOMParser().parseFromString(await answer.text(), "text/html");
    const live = page.querySelector("[data-live]");
    if (live) document.querySelector("[data-live]").replaceWith(live);
    else document.querySelector("main").replaceChildren(...page.querySelector("main").childNodes);
  }
  follow(Math.min(wait * 1.3, 5000), until);
}
follow(500, Date.now() + 600000);

// The editor's lines follow its text. A fault stays beside its line until that line is changed.
for (const editor of all(".editor")) {
  const [text, list] = [editor.querySelector("textarea"), editor.querySelector("ol")];
  const faulty = all("li.wrong", list);
  text.addEventListener("input", () => {
    const left = [...faulty];
    list.replaceChildren(
      ...text.value.split("\n").map((line) => {
        const at = left.findIndex((item) => item.firstChild.textContent === line);
        if (at >= 0) return left.splice(at, 1)[0];
        const item = document.createElement("li");
        item.appendChild(document.createElement("span")).textContent = line;
        return item;
      }),
    );
    text.scrollTo(0, 0);
  });
}

// A link in the summary of faults leads to its field, or to its line.
for (const link of all(".faults a")) {
  link.addEventListener("click", (event) => {
    const field = document.getElementById(link.getAttribute("href").slice(1));
    if (!field) return;
    event.preventDefault();
    const line = Number(link.dataset.line);
    if (line) {
      const start = field.value.split("\n").slice(0, line - 1).reduce((sum, each) => sum + each.length + 1, 0);
      field.setSelectionRange(start, start);
    }
    (field.previousElementSibling?.children[line - 1] ?? field.closest(".field")).scrollIntoView({ block: "center" });
    field.focus({ preventScroll: true });
  });
}
