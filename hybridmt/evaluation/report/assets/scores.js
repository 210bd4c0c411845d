// The table of scores with its intervals, the systems by test sets, and the matrix of paired tests.

const formatScore = (metric, value) => value.toFixed(metric.decimals);
const formatP = (p) => (p <= 0.001 ? "≤ 0.001" : p.toFixed(3));

function scoreCell(metric, system, brief = false) {
  const [low, high] = metric.intervals[system];
  const title = `95% interval: ${formatScore(metric, low)} to ${formatScore(metric, high)}`;
  return html(
    "td",
    { class: `${brief ? "wide-only" : ""} ${metric.gaps[system] === 0 ? "best" : ""}`, title },
    formatScore(metric, metric.scores[system]),
    !brief && html("small", {}, ` ±${formatScore(metric, (high - low) / 2)}`),
  );
}

function intervalPlot(metric, system, x) {
  const span = ([low, high]) => `left: ${x(low)}%; width: ${x(high) - x(low)}%`;
  return html(
    "div",
    { class: `interval ${roleOf(system)}` },
    html("span", { class: "band", style: span(metric.intervals[metric.best]) }),
    html("span", { class: "range", style: span(metric.intervals[system]) }),
    html("span", { class: "point", style: `left: ${x(metric.scores[system])}%` }),
  );
}

function scoreTable() {
  const metric = currentMetric();
  const others = state.test.metrics.filter((other) => other !== metric);
  const ticks = niceTicks([...metric.intervals.flat(), ...metric.scores], innerWidth > 700 ? 4 : 2);
  const x = scale(ticks, 4, 96);
  const axis = html(
    "div",
    { class: "axis" },
    ticks.map((tick) => html("span", { style: `left: ${x(tick)}%` }, tick)),
  );
  const headers = [
    html("th", {}, "System"),
    html("th", {}, metric.label, metric.lower_is_better && " ↓"),
    html("th", { class: "plot" }, axis),
    html("th", { class: "wide-only" }, "Gap", html("br"), "to best"),
    html("th", {}, "p", html("br"), "bootstrap"),
    html("th", { class: "wide-only" }, "p", html("br"), "randomised"),
    others.map((other) => html("th", { class: "wide-only" }, other.label, other.lower_is_better && " ↓")),
    html("th", { class: "wide-only", title: "Words for every word of the reference" }, "Length"),
  ];
  const row = (system) => {
    const pValue = (p) => (system ? formatP(p) : html("small", {}, "baseline"));
    return html(
      "tr",
      {},
      html("th", { scope: "row" }, nameBox(system)),
      scoreCell(metric, system),
      html("td", { class: "plot" }, intervalPlot(metric, system, x)),
      html(
        "td",
        { class: "wide-only" },
        metric.gaps[system] ? formatScore(metric, metric.gaps[system]) : "–",
      ),
      html("td", {}, pValue(metric.bootstrap_p[system])),
      html("td", { class: "wide-only" }, pValue(metric.randomisation_p[system])),
      others.map((other) => scoreCell(other, system, true)),
      html("td", { class: "wide-only" }, state.test.systems[system].length_ratio.toFixed(2)),
    );
  };
  return table("", headers, ranking().map(row));
}

function allTestsTable() {
  const headers = [`${currentMetric().label} on every test set`, ...tests.map((test) => test.name)];
  const row = (system) =>
    html(
      "tr",
      {},
      html("th", { scope: "row" }, nameBox(system)),
      tests.map((test) => scoreCell(test.metrics[state.metric], system)),
    );
  return html(
    "div",
    { class: "scroll" },
    table(
      "",
      headers.map((text) => html("th", {}, text)),
      ranking().map(row),
    ),
  );
}

function pairMatrix() {
  const metric = currentMetric();
  const systems = ranking();
  const cell = (row, column) => {
    if (row === column) return html("td");
    const lead = metric.gaps[column] - metric.gaps[row];
    const p = metric.pair_p[row][column];
    const text = (lead < 0 ? "−" : "+") + formatScore(metric, Math.abs(lead));
    return shadedCell(
      lead > 0 ? "good" : "bad",
      p < state.test.significant ? 0.6 : 0,
      text,
      `The larger p is ${p.toFixed(4)}`,
    );
  };
  const rows = systems.map((row) =>
    html(
      "tr",
      {},
      html("th", { scope: "row" }, nameBox(row)),
      systems.map((column) => cell(row, column)),
    ),
  );
  const note =
    `The row's lead over the column in ${metric.label}. Coloured where p < ${state.test.significant} ` +
    "in both tests, without correction for the number of pairs.";
  return [html("p", { class: "note" }, note), html("div", { class: "scroll" }, matrix("", systems, rows))];
}

function drawScores() {
  const { metrics, systems } = state.test;
  drawTabs(
    "metric",
    metrics.map((metric) => metric.label),
    state.metric,
    (metric) => update({ metric }),
  );
  fill("verdict", currentMetric().verdict);
  fill("score-table", scoreTable());
  fill(
    "score-note",
    "Bars and ± give 95% intervals, and the grey band is the best system's. ",
    "The p-values are against the baseline, by paired bootstrap and by approximate randomisation.",
  );
  fill("all-tests", tests.length > 1 && allTestsTable());
  byId("pairs").hidden = systems.length < 3;
  fill("pair-matrix", pairMatrix());
}
