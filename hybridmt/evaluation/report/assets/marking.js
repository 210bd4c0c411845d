// Marking a sentence: the words that differ from another, its key phrases, and what was searched for.

const UNSPACED =
  "\\p{sc=Han}\\p{sc=Hiragana}\\p{sc=Katakana}\\p{sc=Thai}\\p{sc=Lao}\\p{sc=Khmer}\\p{sc=Myanmar}";
const LETTERS = `(?:(?![${UNSPACED}])[\\p{L}\\p{M}\\p{N}])+`;
const TOKEN = new RegExp(`${LETTERS}(?:[-'’.,:/]${LETTERS})*|\\S\\p{M}*`, "gu");
const MOST_CELLS = 4e6; // past this, a line is too long to align while someone waits

function searchPattern(text) {
  const literal = text
    .trim()
    .normalize()
    .replace(/[.*+?^${}()|[\]\\]/g, "\\$&")
    .replace(/\s+/g, " ");
  return literal ? new RegExp(literal, "giu") : null;
}

// For each list, which of its words are outside a longest common subsequence of the two.
function unshared(first, second) {
  if (first.length * second.length > MOST_CELLS) {
    const absent = (words, others) => words.map((word) => !others.has(word));
    return [absent(first, new Set(second)), absent(second, new Set(first))];
  }
  const longest = range(first.length + 1).map(() => new Uint16Array(second.length + 1));
  for (let i = first.length - 1; i >= 0; i--) {
    for (let j = second.length - 1; j >= 0; j--) {
      longest[i][j] =
        first[i] === second[j] ? longest[i + 1][j + 1] + 1 : Math.max(longest[i + 1][j], longest[i][j + 1]);
    }
  }
  const flags = [first.map(() => true), second.map(() => true)];
  for (let i = 0, j = 0; i < first.length && j < second.length;) {
    if (first[i] === second[j]) flags[0][i++] = flags[1][j++] = false;
    else if (longest[i + 1][j] >= longest[i][j + 1]) i++;
    else j++;
  }
  return flags;
}

// For each of two lines, the stretches [start, end] in which it differs from the other.
function differences(...lines) {
  const tokens = lines.map((line) => [...line.matchAll(TOKEN)]);
  return unshared(...tokens.map((side) => side.map((token) => token[0]))).map((flags, side) => {
    const spans = [];
    tokens[side].forEach((token, index) => {
      if (!flags[index]) return;
      const start = flags[index - 1] ? spans.pop()[0] : token.index;
      spans.push([start, token.index + token[0].length]);
    });
    return spans;
  });
}

// Python counts code points, and JavaScript counts an emoji as two.
function phraseSpans(line, matches) {
  const offsets = [0];
  for (const character of line) offsets.push(offsets.at(-1) + character.length);
  return matches.flatMap(([, ...ends]) =>
    range(ends.length / 2).map((piece) => [offsets[ends[2 * piece]], offsets[ends[2 * piece + 1]]]),
  );
}

function markedLine(line, { differs = [], matches = [], query, language }) {
  const found = query ? [...line.matchAll(query)].map((hit) => [hit.index, hit.index + hit[0].length]) : [];
  const layers = Object.entries({ differs, key: phraseSpans(line, matches), found });
  const marks = new Uint8Array(line.length);
  layers.forEach(([, spans], layer) => {
    for (const [start, end] of spans)
      for (let place = start; place < end; place++) marks[place] |= 1 << layer;
  });
  const pieces = [];
  for (let start = 0, end = 1; start < line.length; end++) {
    if (marks[end] === marks[start]) continue;
    const names = layers.filter((_, layer) => marks[start] & (1 << layer)).map(([name]) => name);
    const text = line.slice(start, end);
    pieces.push(names.length ? html("span", { class: names.join(" ") }, text) : text);
    start = end;
  }
  return html("p", { dir: "auto", lang: language }, line ? pieces : html("small", {}, "(empty)"));
}
