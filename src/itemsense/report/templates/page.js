// Sorting and searching. Without scripts, the tables still show every row.
const FEWEST_TO_SORT = 6;
const FEWEST_TO_SEARCH = 30;
const collator = new Intl.Collator(undefined, { numeric: true });

// "<0.001" comes just before "0.001", and an interval sorts by its lower end.
function numberIn(text) {
  const value = parseFloat(text.replace(/[<>,]/g, "").replace(/−/g, "-").replace("∞", "Infinity"));
  return text.startsWith("<") ? value / 2 : text.startsWith(">") ? value * 2 : value;
}

function sortBy(header, body) {
  const sign = header.getAttribute("aria-sort") === "ascending" ? -1 : 1;
  for (const other of header.parentNode.cells) other.removeAttribute("aria-sort");
  header.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
  const compare = header.classList.contains("text")
    ? collator.compare
    : (a, b) => numberIn(a) - numberIn(b) || 0;
  const rows = [...body.rows].map((row) => [row.cells[header.cellIndex].textContent.trim(), row]);
  rows.sort(([a], [b]) => !a - !b || sign * compare(a, b)); // blanks stay last
  body.replaceChildren(...rows.map(([, row]) => row));
}

function addSearch(table, body) {
  const box = Object.assign(document.createElement("input"), { type: "search" });
  box.placeholder = box.ariaLabel = "Search this table";
  box.addEventListener("input", () => {
    const wanted = box.value.toLowerCase();
    for (const row of body.rows) {
      row.hidden = ![...row.cells].some((cell) => cell.textContent.toLowerCase().includes(wanted));
    }
  });
  // A printed table must not lack rows without saying so.
  addEventListener("beforeprint", () => {
    box.value = "";
    box.dispatchEvent(new Event("input"));
  });
  table.parentNode.before(box);
}

for (const table of document.querySelectorAll("table")) {
  const body = table.tBodies[0];
  if (body.rows.length >= FEWEST_TO_SEARCH) addSearch(table, body);
  if (body.rows.length < FEWEST_TO_SORT) continue;
  for (const header of table.tHead.rows[0].cells) {
    const button = document.createElement("button");
    button.append(...header.childNodes);
    header.append(button);
    header.addEventListener("click", () => sortBy(header, body));
  }
}
