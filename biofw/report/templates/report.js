// Ties the plots to the checkboxes, and shows the readings of the point nearest to the pointer.
"use strict";

const tooltip = document.querySelector(".tooltip");
const ring = document.querySelector(".ring");

function nearest(plot, pointer) {
  let best = { distance: Infinity };
  for (const series of plot.querySelectorAll(".series:not(.hidden)")) {
    Array.from(series.querySelector("polyline").points).forEach(({ x, y }, index) => {
      const distance = Math.hypot(x - pointer.x, y - pointer.y);
      if (distance <= best.distance) best = { distance, series, index, x, y }; // a tie goes to the one on top
    });
  }
  return best;
}

function readings(series, index) {
  return JSON.parse(series.dataset.readings).flatMap(([label, values]) => {
    const value = values[index];
    const percentage = typeof value === "number" && label.endsWith("(%)");
    return value === null ? [] : `${label}: ${percentage ? Number(value.toPrecision(4)) : value}`;
  });
}

function show(plot, { series, index, x, y }) {
  tooltip.hidden = ring.hidden = !series;
  if (!series) return;
  tooltip.firstChild.textContent = series.dataset.label;
  tooltip.lastChild.textContent = readings(series, index).join("\n");
  const at = new DOMPoint(x, y).matrixTransform(plot.getScreenCTM());
  const { offsetWidth: width, offsetHeight: height } = tooltip;
  const left = at.x + width + 16 < document.documentElement.clientWidth ? at.x + 12 : at.x - width - 12;
  ring.style.translate = `${at.x}px ${at.y}px`;
  tooltip.style.translate = `${Math.max(left, 4)}px ${at.y > height + 16 ? at.y - height - 12 : at.y + 12}px`;
}

function hide() {
  tooltip.hidden = ring.hidden = true;
}

function follow({ target, clientX, clientY }) {
  const plot = target.closest(".plot");
  if (!plot) return hide();
  show(plot, nearest(plot, new DOMPoint(clientX, clientY).matrixTransform(plot.getScreenCTM().inverse())));
}

addEventListener("pointermove", follow);
addEventListener("pointerdown", follow); // a finger does not hover
addEventListener("scroll", hide, true);
addEventListener("change", ({ target }) => {
  for (const part of target.closest("article").querySelectorAll("[data-system]")) {
    if (part.dataset.system === target.value) part.classList.toggle("hidden", !target.checked);
  }
});
