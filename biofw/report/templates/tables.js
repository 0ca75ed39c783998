// Sorts, filters and copies tables.

const byText = new Intl.Collator(undefined, { numeric: true }).compare;

// A column sorts best first where it has a best, then the other way, then as it was. n/a stays last.
function sort(table, rows, header) {
  const at = header.cellIndex;
  const numeric = header.classList.contains("number");
  const value = (row) => (numeric ? Number(row.cells[at].dataset.value) : row.cells[at].textContent);
  const best = rows.find((row) => row.cells[at].classList.contains("best"));
  const falling = best && rows.some((row) => !row.classList.contains("unchosen") && value(row) < value(best));
  const turns = falling ? ["descending", "ascending"] : ["ascending", "descending"];
  const order = turns[turns.indexOf(header.ariaSort) + 1] ?? null;
  for (const other of header.parentElement.cells) other.ariaSort = other === header ? order : null;
  const compare = (a, b) => (order === "ascending" ? 1 : -1) * (numeric ? a - b : byText(a, b));
  const sorted = (a, b) => Number.isNaN(value(a)) - Number.isNaN(value(b)) || compare(value(a), value(b));
  table.tBodies[0].append(...(order ? [...rows].sort(sorted) : rows));
}

// The pieces are those of Source in table_files.py.
function assemble([head, rows, foot, pageBreak, rowsOnAPage], order) {
  const breaksBefore = (place) => place > 0 && place % rowsOnAPage === 0;
  return head + order.map((row, place) => (breaksBefore(place) ? pageBreak : "") + rows[row]).join("") + foot;
}

// A word processor makes rows and columns only of HTML.
function asHtml(text) {
  const row = (line) => element("tr", {}, ...line.split("\t").map((cell) => element("td", {}, cell)));
  return element("table", {}, ...text.split("\n").slice(0, -1).map(row)).outerHTML;
}

// navigator.clipboard is missing where the page is served without TLS, as on a laboratory's server.
function copy(text, html) {
  document.oncopy = (event) => {
    event.preventDefault();
    event.clipboardData.setData("text/plain", text);
    if (html) event.clipboardData.setData("text/html", html);
  };
  const done = document.execCommand("copy");
  document.oncopy = null;
  return done;
}

for (const owner of all(".table")) {
  const table = owner.querySelector("table");
  const rows = [...table.tBodies[0].rows];
  const numbers = new Map(rows.map((row, number) => [row, number]));
  for (const header of rows.length > 1 ? all("th", table) : []) {
    // Chromium would leave a real button blank where it repeats the titles on each printed page.
    header.replaceChildren(element("a", { title: "Sort", role: "button", tabIndex: 0 }, ...header.childNodes));
    header.onkeydown = (event) => {
      if (!["Enter", " "].includes(event.key)) return;
      event.preventDefault();
      header.click();
    };
    header.onclick = () => sort(table, rows, header);
  }
  addTools(owner, "Copy", ["Text", "Markdown", "LaTeX"], (format, button) => {
    const shown = all("tbody tr:not([hidden])", table).map((row) => numbers.get(row));
    const text = assemble(JSON.parse(owner.querySelector("script").text)[format], shown);
    button.dataset.said = copy(text, format === "Text" && asHtml(text)) ? "Copied" : "Not allowed";
    setTimeout(() => delete button.dataset.said, 1500);
  });
}

for (const form of all(".filter")) {
  form.oninput = () => {
    const { system, metric, clear } = form.elements;
    const tables = all("tbody", form.parentElement);
    const kept = [...tables[0].rows].filter((row) => {
      const [a, b, label, ...rest] = [...row.cells].map((cell) => cell.textContent);
      const wanted = ["", a, b].includes(system.value) && ["", label].includes(metric.value);
      row.hidden = !wanted || (clear.checked && ![a, b].includes(rest.at(-1)));
      return !row.hidden;
    });
    const count = tables[0].rows.length;
    form.querySelector("output").value = kept.length < count ? `Filtered: ${kept.length} of ${count}` : "";
  };
}
