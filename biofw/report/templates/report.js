// The theme, printing and enlarged pictures, and what tables.js and plots.js share.
"use strict";

const all = (selector, within = document) => [...within.querySelectorAll(selector)];

function element(name, properties, ...children) {
  const made = Object.assign(document.createElement(name), properties);
  made.append(...children);
  return made;
}

// Puts buttons beside the title of a table or a plot. `act` gets the format, and the button.
function addTools(owner, verb, formats, act) {
  const title = owner.querySelector("h3").textContent;
  const button = (format) => element("button", {
    ariaLabel: `${verb} ${title} as ${format}`,
    onclick: ({ target }) => act(format, target),
  }, format);
  owner.querySelector(".bar").append(element("span", { className: "tools" }, verb, ...formats.map(button)));
}

document.querySelector(".theme").onclick = () => {
  const { style } = document.documentElement;
  const dark = style.colorScheme ? style.colorScheme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  style.colorScheme = dark ? "light" : "dark";
};

addEventListener("beforeprint", () => {
  const folded = all("details:not([open])");
  for (const part of folded) part.open = true;
  addEventListener("afterprint", () => folded.forEach((part) => (part.open = false)), { once: true });
});

// All the pictures of a row are enlarged together, since the question is whether they show one person.
const dialog = document.querySelector("dialog");
dialog.onclick = () => dialog.close();
addEventListener("click", ({ target }) => {
  const row = target.closest(".face")?.closest("tr");
  if (!row) return;
  const enlarged = (face) => element("div", {}, face.firstChild.cloneNode(true), face.value);
  dialog.firstChild.replaceChildren(...all(".face", row).map(enlarged));
  dialog.showModal();
});
