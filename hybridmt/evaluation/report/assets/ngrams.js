// The reference's n-grams that one system produced and the other did not.

const NGRAMS_SHOWN = 10;

// A system's `matched` has a hexadecimal digit for each word of the reference. Its bit n - 1 says that the
// system produced the n-gram that starts there.
function ngramTallies(order) {
  const { systems, reference_words: sentences } = state.test;
  const got = (system, position) => (parseInt(systems[system].matched[position], 16) >> (order - 1)) & 1;
  const tallies = new Map();
  let offset = 0;
  sentences.forEach((sentence, number) => {
    const words = sentence ? sentence.split(" ") : [];
    for (let start = 0; start + order <= words.length; start++) {
      const [a, b] = [got(state.a, offset + start), got(state.b, offset + start)];
      if (!a && !b) continue;
      const text = words.slice(start, start + order).join(" ");
      if (!tallies.has(text)) tallies.set(text, { text, a: 0, b: 0, numbers: new Set() });
      const tally = tallies.get(text);
      tally.a += a;
      tally.b += b;
      if (a !== b) tally.numbers.add(number);
    }
    offset += words.length;
  });
  return [...tallies.values()];
}

// 9 against 0 says more about two systems than 242 against 228 does.
function mostOneSided(tallies, own, rival) {
  const ahead = tallies.filter((tally) => tally[own] > tally[rival]);
  return descending(ahead, ({ a, b }) => (a - b) ** 2 / (a + b)).slice(0, NGRAMS_SHOWN);
}

function gainList(shown, own, longest) {
  const bar = (role, count) =>
    html("div", { class: `bar ${role}`, style: `width: ${(100 * count) / longest}%` });
  const row = (tally) =>
    html(
      "tr",
      {},
      html("th", { scope: "row" }, sentenceLink(tally)),
      html("td", {}, bar("a", tally.a), bar("b", tally.b)),
      [tally.a, tally.b].map((count) => html("td", {}, formatCount(count))),
    );
  const headers = ["n-gram", "", "A", "B"].map((text) => html("th", {}, text));
  return html(
    "div",
    {},
    html("h3", {}, systemLabel(state[own])),
    shown.length
      ? table("gains", headers, shown.map(row))
      : html("p", { class: "empty" }, "It gets none more often than the other."),
  );
}

function drawNgrams() {
  const labels = ["Words", "2-grams", "3-grams", "4-grams"];
  drawTabs("order", labels, state.order - 1, (index) => {
    state.order = index + 1;
    drawNgrams();
  });
  if (state.a === state.b)
    return fill("ngram-lists", html("p", { class: "empty" }, "This needs two different systems."));
  const tallies = ngramTallies(state.order);
  const [ofA, ofB] = [mostOneSided(tallies, "a", "b"), mostOneSided(tallies, "b", "a")];
  const longest = Math.max(...[...ofA, ...ofB].flatMap(({ a, b }) => [a, b]));
  fill("ngram-lists", gainList(ofA, "a", longest), gainList(ofB, "b", longest));
}
