// The matrix of key phrases by systems.

// For each phrase: how often the reference has it, in which sentences, and each system's matches.
function tallyPhrases({ phrases, references, systems }) {
  const tallies = phrases.map((text) => ({
    text: text.replaceAll(".*?", "…"),
    total: 0,
    numbers: new Set(),
    matches: systems.map(() => 0),
  }));
  references[0].phrases.forEach((matches, number) => {
    for (const [phrase] of matches) {
      tallies[phrase].total++;
      tallies[phrase].numbers.add(number);
    }
  });
  systems.forEach((system, index) => {
    for (const [phrase] of system.phrases.flat()) tallies[phrase].matches[index]++;
  });
  return tallies;
}

const PHRASE_ORDERS = {
  disputed: ({ matches, total }) => {
    const mean = sum(matches) / matches.length;
    return sum(matches.map((count) => (count - mean) ** 2)) / total;
  },
  a: ({ matches }) => matches[state.a] - matches[state.b],
  b: ({ matches }) => matches[state.b] - matches[state.a],
  missed: ({ matches, total }) => total * matches.length - sum(matches),
  frequent: ({ total }) => total,
};

function drawPhrases() {
  const { test } = state;
  const tallies = (test.phraseTallies ??= tallyPhrases(test));
  const systems = ranking();
  const total = sum(tallies.map((tally) => tally.total));
  fill(
    "phrase-note",
    `${plural(tallies.length, "phrase")}, ${test.phrases_extracted ? "extracted from the reference" : "given with the test set"}, `,
    `cover ${Math.round(100 * test.phrase_coverage)}% of the reference's words. `,
    "A cell counts a system's matches, and … stands for any words. Choose a phrase to read its sentences.",
  );
  const row = (tally) =>
    html(
      "tr",
      {},
      html(
        "th",
        { scope: "row" },
        sentenceLink(tally),
        tally.total > 1 && html("small", {}, ` ×${tally.total}`),
      ),
      systems.map((system) => {
        const count = tally.matches[system];
        return shadedCell(
          "good",
          count / tally.total,
          count,
          `${test.systems[system].name}: ${count} of ${tally.total}`,
        );
      }),
    );
  const totals = html(
    "tr",
    { class: "best" },
    html("th", { scope: "row" }, "All phrases", html("small", {}, ` ×${formatCount(total)}`)),
    systems.map((system) => html("td", {}, sum(tallies.map((tally) => tally.matches[system])))),
  );
  const query = searchPattern(byId("phrase-search").value);
  const wanted = tallies.filter((tally) => !query || tally.text.search(query) >= 0);
  paginate({
    list: "phrase-matrix",
    pager: "phrase-pager",
    size: 15,
    noun: "phrase",
    items: descending(wanted, PHRASE_ORDERS[byId("phrase-sort").value]),
    draw: (shown) => matrix("Phrase", systems, shown.map(row), totals),
  });
}
