// What all sections share. Strings only ever become text nodes or attribute values, never markup.

const tests = JSON.parse(document.getElementById("data").textContent);

// `a` and `b` number the two systems in focus. `only` narrows the sentences to { text, numbers }.
const state = { test: tests[0], metric: 0, a: 0, b: 0, order: 2, only: null };

const byId = (id) => document.getElementById(id);
const range = (count) => Array.from({ length: count }, (_, index) => index);
const sum = (values) => values.reduce((total, value) => total + value, 0);
const formatCount = (number) => number.toLocaleString("en");
const plural = (count, noun) => `${formatCount(count)} ${noun}${count === 1 ? "" : "s"}`;
const present = (children) => children.flat(Infinity).filter((child) => child != null && child !== false);
const descending = (items, key) =>
  items
    .map((item) => [key(item), item])
    .sort((x, y) => y[0] - x[0])
    .map(([, item]) => item);

function build(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(name, value);
    else if (value != null && value !== false) node.setAttribute(name, value);
  }
  for (const child of present(children)) node.append(child);
  return node;
}

const html = (tag, attributes = {}, ...children) => build(document.createElement(tag), attributes, children);
const svg = (tag, attributes = {}, ...children) =>
  build(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
const fill = (id, ...children) => byId(id).replaceChildren(...present(children));

const currentMetric = () => state.test.metrics[state.metric];
const roleOf = (system) => (system === state.a ? "a" : system === state.b ? "b" : "other");
const focused = () => [...new Set([state.a, state.b])];
const ranking = (metric = currentMetric()) =>
  descending(range(metric.gaps.length), (system) => -metric.gaps[system]);

function systemLabel(system) {
  const role = roleOf(system);
  const { name } = state.test.systems[system];
  return [
    role !== "other" && html("span", { class: `badge ${role}` }, role.toUpperCase()),
    html("bdi", {}, name),
  ];
}

const nameBox = (system, style = "") =>
  html("span", { class: `name ${style}`, title: state.test.systems[system].full_name }, systemLabel(system));

function table(style, headers, rows, footer) {
  const head = html("thead", {}, html("tr", {}, headers));
  return html("table", { class: style }, head, html("tbody", {}, rows), footer && html("tfoot", {}, footer));
}

// A table with a column for each of `systems`, whose names stand upright when there are many.
function matrix(corner, systems, rows, footer) {
  const few = systems.length <= 4;
  const names = systems.map((system) => html("th", { scope: "col" }, nameBox(system, few ? "" : "upright")));
  return table(few ? "matrix few" : "matrix", [html("th", {}, corner), names], rows, footer);
}

const shadedCell = (tone, share, text, title) =>
  html("td", { class: `shade ${tone}`, style: `--share: ${share}`, title }, text);

function drawTabs(id, labels, chosen, choose) {
  const tab = (label, index) =>
    html("button", { "aria-pressed": String(index === chosen), click: () => press(index) }, label);
  const press = (index) => {
    choose(index);
    byId(id).children[index].focus();
  };
  fill(id, labels.map(tab));
}

// Shows `items` a page at a time, so that a long list costs no more to open than a short one.
function paginate({ list, pager, items, size, noun, draw }, page = 0) {
  const first = page * size;
  const shown = items.slice(first, first + size);
  const turn = (label, step, possible) =>
    html("button", { disabled: !possible, click: () => turnTo(page + step) }, label);
  const turnTo = (next) => {
    paginate({ list, pager, items, size, noun, draw }, next);
    if (byId(list).getBoundingClientRect().top < 0) byId(list).scrollIntoView();
  };
  fill(list, shown.length ? draw(shown) : html("p", { class: "empty" }, `No ${noun} matches.`));
  const place =
    items.length > size ? `${formatCount(first + 1)}–${formatCount(first + shown.length)} of ` : "";
  const buttons = [turn("Previous", -1, page > 0), turn("Next", 1, first + size < items.length)];
  fill(
    pager,
    html("span", { role: "status" }, place + plural(items.length, noun)),
    items.length > size && buttons,
  );
}
