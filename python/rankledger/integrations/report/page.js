// Draws the charts and the steps. Stored text only ever becomes a text node.
"use strict";

const { entries, steps } = JSON.parse(document.getElementById("data").textContent);
const STEPS_A_PAGE = 20;
const CHARTS = {
  "Tokens": [
    ["promptTokens", "prompt", "blue"],
    ["cachedTokens", "cached", "green"],
    ["recalledTokens", "recalled", "amber"],
    ["generatedTokens", "generated", "violet"],
  ],
  "Seconds in the model": [["modelSeconds", "", "blue"]],
  "Milliseconds in memory": [["memoryMs", "", "amber"]],
};

const byId = (id) => document.getElementById(id);
const format = (number) => number.toLocaleString("en", { maximumFractionDigits: 3 });
const recalledIds = (step) => (step.recalled ?? []).map((item) => item.id);

let listed = steps.map((_, index) => index);
let page = 0;
let chosen = 0;
let cursors = [];

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  for (const child of children.flat()) if (child) node.append(child);
  return node;
}
const html = (tag, attributes, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
const about = (...parts) =>
  html("div", { class: "about" }, parts.map((part) => part && html("span", {}, part)));

function show(id, ...children) {
  byId(id).replaceChildren();
  fill(byId(id), {}, children);
}

// Charts

function drawCharts() {
  cursors = [];
  const figures = Object.entries(CHARTS).map(([title, all]) => {
    const series = all.filter(([field]) => steps.some((step) => step[field]));
    const legend = series.map(([, name, colour]) => name && html("span", { class: colour }, `━ ${name}`));
    const caption = html("figcaption", {}, html("b", {}, title), legend);
    return series.length && html("figure", {}, caption, chart(title, series, all.length > 1 ? 170 : 100));
  });
  show("charts", figures);
  cursors.forEach((move) => move());
}

function chart(title, series, height) {
  const [left, right, top, bottom] = [52, byId("charts").clientWidth - 16, 10, height - 20];
  const last = Math.max(1, steps.length - 1);
  const most = steps.reduce((most, step) => Math.max(most, ...series.map(([field]) => step[field] ?? 0)), 0);
  const unit = 10 ** Math.floor(Math.log10(most));
  const ceiling = Math.ceil(most / unit) * unit;
  const x = (index) => left + ((right - left) * index) / last;
  const y = (value) => bottom - ((bottom - top) * value) / ceiling;

  const grid = [0, ceiling / 2, ceiling].flatMap((value) => [
    svg("line", { x1: left, x2: right, y1: y(value), y2: y(value) }),
    svg("text", { x: left - 6, y: y(value) + 4, "text-anchor": "end" }, format(value)),
  ]);
  const ticks = [0, 0.25, 0.5, 0.75, 1].map((share) => {
    const index = Math.round(share * (steps.length - 1));
    return svg("text", { x: x(index), y: height - 4, "text-anchor": "middle" }, `${steps[index].number ?? ""}`);
  });
  const lines = series.map(([field, , colour]) => {
    const points = summarise(field, Math.ceil(steps.length / Math.max(1, (right - left) / 4)));
    const trace = (points, level) => points.map((point) => `${x(point.index)},${y(point[level])}`).join(" ");
    return svg("g", { class: colour },
      svg("polygon", { class: "band", points: `${trace(points, "high")} ${trace([...points].reverse(), "low")}` }),
      // The first point is doubled, so that a single one shows as a dot.
      svg("polyline", { class: "mean", points: trace([points[0], ...points], "mean") }));
  });
  const cursor = svg("line", { class: "cursor", y1: top, y2: bottom });
  cursors.push(() => fill(cursor, { x1: x(chosen), x2: x(chosen) }, []));

  const picture = svg("svg", { height, role: "img", "aria-label": `${title}, by step` }, grid, ticks, lines, cursor);
  picture.onclick = (event) => {
    const share = (event.clientX - picture.getBoundingClientRect().left - left) / (right - left);
    search("");
    choose(Math.max(0, Math.min(steps.length - 1, Math.round(share * last))));
  };
  return picture;
}

function summarise(field, stepsAPoint) {
  const points = [];
  for (let start = 0; start < steps.length; start += stepsAPoint) {
    const group = steps.slice(start, start + stepsAPoint);
    const values = group.map((step) => step[field]).filter((value) => value != null);
    if (!values.length) continue;
    const mean = values.reduce((sum, value) => sum + value) / values.length;
    points.push({ index: start + (group.length - 1) / 2, low: Math.min(...values), high: Math.max(...values), mean });
  }
  return points;
}

// The list of steps

function matcher(query) {
  const touched = (step) => [...step.written, ...recalledIds(step), ...(step.core ?? [])];
  if (/^#\d+$/.test(query)) return (step) => touched(step).includes(Number(query.slice(1)));
  const holds = (text) => text?.toLowerCase().includes(query);
  const ids = new Set(Object.keys(entries).filter((id) => holds(entries[id].text)).map(Number));
  return (step) => !query || holds(step.subgoal) || holds(step.agent) || touched(step).some((id) => ids.has(id));
}

function search(typed) {
  byId("search").value = typed;
  const query = typed.trim().toLowerCase();
  const matches = matcher(query);
  const numbered = (index) => `${steps[index].number}` === query;
  const all = steps.map((_, index) => index);
  listed = [...all.filter(numbered), ...all.filter((index) => !numbered(index) && matches(steps[index]))];
  turnTo(0);
}

function turnTo(number) {
  page = number;
  const first = page * STEPS_A_PAGE;
  const rows = listed.slice(first, first + STEPS_A_PAGE).map((index) => {
    const step = steps[index];
    const count = step.recalled?.length;
    const row = html("button", index === chosen ? { "aria-current": "step" } : {},
      html("b", {}, `${step.number ?? "–"}`),
      html("span", {}, step.agent && `${step.agent}: `, step.subgoal ?? entries[step.written[0]]?.text),
      count && html("small", {}, `${count} recalled`));
    row.onclick = () => chooseWithFocus(index);
    return row;
  });
  show("list", rows);
  const range = `${format(first + 1)} to ${format(first + rows.length)} of ${format(listed.length)}`;
  show("range", rows.length ? range : "No step matches");
  byId("earlier").disabled = page === 0;
  byId("later").disabled = first + STEPS_A_PAGE >= listed.length;
}

function choose(index) {
  chosen = index;
  turnTo(Math.floor(Math.max(0, listed.indexOf(index)) / STEPS_A_PAGE));
  cursors.forEach((move) => move());
  showStep(steps[index]);
}

function chooseWithFocus(index) {
  choose(index);
  document.querySelector("[aria-current]")?.focus({ preventScroll: true });
}

// One step, and one entry

function showStep(step) {
  const tokens = CHARTS.Tokens.map(([field, name]) => step[field] != null && `${format(step[field])} ${name}`);
  const part = (title, rows) => (rows.length ? [html("h3", {}, title), html("ol", {}, rows)] : []);
  const heading = step.number === null ? "No step number" : `Step ${step.number}`;
  const recall = step.recalled && [
    about(
      `Tokens: ${tokens.filter(Boolean).join(", ")}.`,
      step.modelSeconds && `Model: ${format(step.modelSeconds)} s.`,
      `Memory: ${format(step.memoryMs)} ms.`,
      step.evicted && `Evicted: ${format(step.evicted)}.`),
    html("h3", {}, "Sub-goal"),
    html("p", {}, step.subgoal ?? "Purged."),
    html("h3", {}, step.recalled.length ? "Recalled" : "Nothing recalled"),
    about(`Policy ${step.policy}: ${step.why}`),
    html("ol", {}, step.recalled.map(recalledRow)),
  ];
  show("step", html("h3", {}, heading, step.agent && ` of ${step.agent}`), recall,
    part("Written", step.written.map((id) => entryRow(id))),
    part("In CORE", (step.core ?? []).map((id) => entryRow(id))));
}

function recalledRow({ id, section, score, reasons }) {
  const ranked = Object.entries(reasons).sort((a, b) => b[1] - a[1]);
  const bars = ranked.map(([name, value]) => {
    const width = `width: ${Math.min(120, 2 + 20 * Math.abs(value))}px`;
    const bar = html("i", { class: value < 0 ? "against" : "", style: width });
    return html("span", {}, bar, `${name.replaceAll("_", " ")} ${value.toFixed(2)}`);
  });
  const label = [section.toUpperCase(), score && `score ${score.toFixed(2)}`].filter(Boolean).join(", ");
  return fill(entryRow(id, label), {}, [html("div", { class: "reasons" }, bars)]);
}

function entryRow(id, label) {
  const entry = entries[id];
  if (!entry) return html("li", {}, about(`#${id} was purged`));
  const link = html("button", { "data-entry": id }, `#${id}`);
  const heading = about(link, label && html("b", {}, label), ...describe(entry));
  return html("li", {}, heading, html("p", { class: "text" }, entry.text));
}

function describe(entry) {
  const named = ["step", "source", "key", "agent", "run"].filter((name) => entry[name] != null);
  const fate = entry.fate !== "active" && html("span", { class: "fate" }, `now ${entry.fate}`);
  return [entry.kind, ...named.map((name) => `${name} ${entry[name]}`), fate];
}

function showEntry(id) {
  const entry = entries[id];
  const dialog = document.querySelector("dialog");
  const count = steps.filter((step) => recalledIds(step).includes(id)).length;
  const find = html("button", {}, `List its steps (recalled in ${format(count)})`);
  find.onclick = () => {
    dialog.close();
    search(`#${id}`);
    if (listed.length) chooseWithFocus(listed[0]);
    byId("steps").scrollIntoView();
  };
  const rest = entry.cut && about(`${format(entry.cut)} more characters: rankledger show LEDGER ${id}`);
  show("entry", about(html("b", {}, `#${id}`), ...describe(entry)), html("p", { class: "text" }, entry.text), rest, find);
  dialog.showModal();
}

document.addEventListener("click", ({ target }) => target.dataset.entry && showEntry(Number(target.dataset.entry)));
byId("search").oninput = ({ target }) => {
  search(target.value);
  if (listed.length) choose(listed.includes(chosen) && !target.value ? chosen : listed[0]);
};
byId("list").onkeydown = (event) => {
  const next = listed[listed.indexOf(chosen) + { ArrowUp: -1, ArrowDown: 1 }[event.key]];
  if (next === undefined) return;
  event.preventDefault();
  chooseWithFocus(next);
};
byId("earlier").onclick = () => turnTo(page - 1);
byId("later").onclick = () => turnTo(page + 1);
addEventListener("resize", drawCharts);

drawCharts();
if (steps.length) choose(steps.length - 1);
else turnTo(0);
