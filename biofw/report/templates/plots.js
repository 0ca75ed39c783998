// Reads plots by pointer and by keyboard, ties them to the checkboxes, and saves them.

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

function show({ series, index, x, y }) {
  tooltip.hidden = ring.hidden = !series;
  if (!series) return;
  tooltip.firstChild.textContent = series.dataset.label;
  tooltip.lastChild.textContent = readings(series, index).join("\n");
  const at = new DOMPoint(x, y).matrixTransform(series.getScreenCTM());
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
  show(nearest(plot, new DOMPoint(clientX, clientY).matrixTransform(plot.getScreenCTM().inverse())));
}

addEventListener("pointermove", follow);
addEventListener("pointerdown", follow); // a finger does not hover

// Left and right go along a series, in tens with Shift; up and down go to the next series, at the nearest x.
function step(plot, cursor, { key, shiftKey }) {
  const shown = all(".series:not(.hidden)", plot).reverse();
  const along = { ArrowLeft: -1, ArrowRight: 1, Home: -Infinity, End: Infinity }[key];
  const across = { ArrowUp: -1, ArrowDown: 1 }[key];
  if (!shown.length || !(along || across)) return null;
  const place = shown.indexOf(cursor?.series);
  const single = shown.every((one) => one.querySelector("polyline").points.length === 1);
  const turn = across ?? (single ? Math.sign(along) : 0);
  const series = place < 0 ? shown[0] : shown.at((place + turn) % shown.length);
  const points = Array.from(series.querySelector("polyline").points);
  let index = place < 0 ? 0 : cursor.index + (along ?? 0) * (shiftKey ? 10 : 1);
  if (place >= 0 && across) {
    const distances = points.map(({ x }) => Math.abs(x - cursor.x));
    index = distances.indexOf(Math.min(...distances));
  }
  index = Math.max(0, Math.min(key === "End" ? Infinity : index, points.length - 1));
  return { series, index, x: points[index].x, y: points[index].y };
}

let cursor = null;
addEventListener("scroll", () => (cursor ? show(cursor) : hide()), true);
for (const plot of all(".plot")) {
  plot.tabIndex = 0;
  plot.ariaDescription = "The arrow keys read its values.";
  plot.onblur = () => {
    cursor = null;
    hide();
  };
  plot.onkeydown = (event) => {
    if (event.key === "Escape") return plot.onblur();
    const next = step(plot, cursor, event);
    if (!next) return;
    event.preventDefault();
    show((cursor = next));
  };
}

for (const toggles of all(".toggles")) {
  const [plotted, boxes] = [toggles.parentElement, all("input", toggles)];
  toggles.onchange = () => {
    const off = new Set(boxes.filter((box) => !box.checked).map((box) => box.value));
    for (const part of all("[data-system]", plotted)) part.classList.toggle("hidden", off.has(part.dataset.system));
    for (const entry of all(".others", plotted)) {
      const series = all(".series[data-other]:not(.hidden)", entry.closest("figure"));
      const grey = [...new Set(series.map((one) => one.dataset.label))];
      entry.classList.toggle("hidden", !grey.length);
      entry.lastChild.textContent = grey.length === 1 ? grey[0] : `${grey.length} other systems`;
    }
  };
  toggles.onclick = ({ target }) => {
    if (!target.matches("button")) return;
    for (const box of boxes) box.checked = target.value === "all" || target.parentElement.contains(box);
    toggles.onchange();
  };
  // A link in the contents must land below the checkboxes, which stay in view.
  new ResizeObserver(() => plotted.style.setProperty("--toggles", `${toggles.offsetHeight}px`)).observe(toggles);
}

function drawn(name, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", name);
  for (const [key, value] of Object.entries(attributes)) made.setAttribute(key, value);
  made.append(...children);
  return made;
}

// Returns the plot as it is shown, on white, with its title, its legend and its note.
function standalone(figure) {
  const plot = figure.querySelector(".plot").cloneNode(true);
  for (const part of all(".hidden", plot)) part.remove();
  for (const series of all(".series", plot)) series.removeAttribute("data-readings");
  plot.removeAttribute("tabindex");
  const [margin, line, key, family] = [12, 18, 32, plot.getAttribute("font-family")];
  const pen = document.createElement("canvas").getContext("2d");
  const measure = (text, font) => Object.assign(pen, { font: `${font} ${family}` }).measureText(text).width;
  const title = `${figure.querySelector("h3").textContent}: ${figure.dataset.on}`;
  const entries = all(".legend li:not(.hidden)", figure);
  const column = Math.max(0, ...entries.map((entry) => key + measure(entry.textContent, "12px") + margin));
  const inner = Math.ceil(Math.max(plot.width.baseVal.value, measure(title, "600 13px"), column));
  const [across, top] = [Math.max(Math.floor(inner / column), 1), line + plot.height.baseVal.value + margin];
  const legend = entries.map((entry, place) => drawn(
    "g", { transform: `translate(${column * (place % across)} ${top + line * Math.floor(place / across)})` },
    ...entry.firstChild.cloneNode(true).children, drawn("text", { x: key, y: 9 }, entry.textContent),
  ));
  const notes = [];
  for (const word of figure.querySelector(".note")?.textContent.split(" ") ?? []) {
    const longer = `${notes.at(-1)} ${word}`;
    if (notes.length && measure(longer, "11px") <= inner) notes[notes.length - 1] = longer;
    else notes.push(word);
  }
  const below = top + line * Math.ceil(entries.length / across);
  legend.push(...notes.map((words, place) => drawn("text", { y: below + 9 + 14 * place, "font-size": 11 }, words)));
  const [width, height] = [inner + 2 * margin, below + 14 * notes.length + 2 * margin];
  plot.setAttribute("x", (inner - plot.width.baseVal.value) / 2);
  plot.setAttribute("y", line);
  return drawn(
    "svg", { width, height, viewBox: `${-margin} ${-margin} ${width} ${height}`, "font-family": family, "font-size": 12, color: "#1c1c1c" },
    drawn("rect", { x: -margin, y: -margin, width, height, fill: "white" }),
    drawn("text", { x: inner / 2, y: 10, "text-anchor": "middle", "font-size": 13, "font-weight": 600 }, title),
    plot, ...legend,
  );
}

async function save(figure, format) {
  let href = `data:image/svg+xml,${encodeURIComponent(new XMLSerializer().serializeToString(standalone(figure)))}`;
  if (format === "PNG") {
    const image = element("img", { src: href });
    await image.decode();
    const canvas = element("canvas", { width: 3 * image.width, height: 3 * image.height }); // about 300 dpi in a column
    canvas.getContext("2d").drawImage(image, 0, 0, canvas.width, canvas.height);
    href = canvas.toDataURL();
  }
  element("a", { href, download: `${figure.dataset.name}.${format.toLowerCase()}` }).click();
}

for (const figure of all("figure")) addTools(figure, "Save", ["SVG", "PNG"], (format) => save(figure, format));
