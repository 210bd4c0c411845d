// Axes, line charts and scatter plots. Each is drawn at its box's real width, so that text keeps its size.

// Round values that enclose `values`, about `count` steps apart.
function niceTicks(values, count) {
  const [low, high] = [Math.min(...values), Math.max(...values)];
  const rough = (high - low || Math.abs(high) || 1) / count;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((factor) => factor * power >= rough * 0.999);
  const first = Math.floor(low / step);
  const steps = Math.max(Math.ceil(high / step) - first, 1);
  return range(steps + 1).map((index) => Number(((first + index) * step).toPrecision(10)));
}

const scale = (ticks, from, to) => (value) =>
  from + ((to - from) * (value - ticks[0])) / (ticks.at(-1) - ticks[0]);
const label = (x, y, text, style = "", anchor = "middle") =>
  svg("text", { x, y, class: style, "text-anchor": anchor }, text);

const CHART = { height: 260, left: 36, top: 18, bottom: 200 };

// The frame of a chart: a vertical scale with its grid, and the title of the horizontal one.
function chartFrame(box, values, title) {
  const width = box.clientWidth;
  const ticks = niceTicks(values, 5);
  const y = scale(ticks, CHART.bottom, CHART.top);
  const grid = ticks.map((tick) => [
    svg("line", { x1: CHART.left, x2: width, y1: y(tick), y2: y(tick), class: "grid" }),
    label(CHART.left - 6, y(tick) + 4, tick, "", "end"),
  ]);
  const caption = label((CHART.left + width) / 2, CHART.height - 4, title);
  const chart = svg("svg", { width, height: CHART.height, role: "img", "aria-label": title }, grid, caption);
  box.replaceChildren(chart);
  return { y, width, add: (...children) => build(chart, {}, children) };
}

// The systems in the order to paint them: A and B last, on top.
const paintingOrder = (systems) => descending(systems, (system) => roleOf(system) === "other");

function drawLineChart(box, { labels, sizes, scores }, title) {
  const [low, high] = [Math.min(...scores.flat()), Math.max(...scores.flat())];
  const roomForLabels = Math.max(low - (high - low) / 12, 0);
  const { y, width, add } = chartFrame(box, [roomForLabels, high], title);
  const x = (group) => CHART.left + ((width - CHART.left) * (group + 0.5)) / labels.length;
  add(labels.map((text, group) => label(x(group), CHART.bottom + 22, text)));
  add(sizes.map((size, group) => label(x(group), CHART.bottom + 37, `(${formatCount(size)})`, "size")));
  for (const system of paintingOrder(range(state.test.systems.length))) {
    const role = roleOf(system);
    const points = scores.map((group, index) => [x(index), y(group[system])]);
    const values = points.map(([cx, cy], group) => {
      const own = scores[group][system];
      const above = role === "a" ? own >= scores[group][state.b] : own > scores[group][state.a];
      return [svg("circle", { cx, cy, r: 4.5 }), label(cx, cy + (above ? -9 : 17), own.toFixed(1), "value")];
    });
    const line = svg("polyline", { points: points.join(" "), class: "series" });
    add(
      svg(
        "g",
        { class: role },
        svg("title", {}, state.test.systems[system].name),
        line,
        role !== "other" && values,
      ),
    );
  }
}

// `costs` maps a system to a positive number. Quality is the current metric, with its interval.
function drawScatterPlot(box, costs, title) {
  const metric = currentMetric();
  const systems = [...costs.keys()];
  const { y, width, add } = chartFrame(
    box,
    systems.flatMap((system) => metric.intervals[system]),
    title,
  );
  const ticks = niceTicks([0, 1.05 * Math.max(...costs.values())], 4);
  const x = scale(ticks, CHART.left + 8, width - 16);
  add(ticks.map((tick) => label(x(tick), CHART.bottom + 22, formatCount(tick))));
  const centre = (system) => [x(costs.get(system)), y(metric.scores[system])];
  // What a label must keep clear of, as [left, right, middle]: every point, and the labels before it.
  const taken = systems.map(centre).map(([cx, cy]) => [cx - 7, cx + 7, cy]);
  for (const system of paintingOrder(systems)) {
    const [cx, cy] = centre(system);
    const [y1, y2] = metric.intervals[system].map(y);
    const { name } = state.test.systems[system];
    const toLeft = cx > width / 2;
    const shown = name.length > 20 ? `…${name.slice(-19)}` : name;
    const [from, to] = toLeft ? [cx - 10 - 8 * shown.length, cx - 10] : [cx + 10, cx + 10 + 8 * shown.length];
    let middle = cy;
    while (taken.some(([left, right, at]) => left < to && from < right && Math.abs(at - middle) < 15))
      middle++;
    taken.push([from, to, middle]);
    const cost = costs.get(system).toLocaleString("en", { maximumSignificantDigits: 3 });
    add(
      svg(
        "g",
        { class: roleOf(system) },
        svg("title", {}, `${name}: ${cost}, ${metric.label} ${formatScore(metric, metric.scores[system])}`),
        svg("line", { x1: cx, x2: cx, y1, y2, class: "whisker" }),
        svg("circle", { cx, cy, r: 6 }),
        label(toLeft ? to : from, middle + 4, shown, "value", toLeft ? "end" : "start"),
      ),
    );
  }
}
