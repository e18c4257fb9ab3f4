// The marks as a clip table for `aru train` and `aru evaluate`, and back.

// No spreadsheet runs this as a formula.
const guarded = (text, guard = "'") => (/^\s*[=+\-@]/.test(text) ? guard + text : text);
const quoted = (cell) => `"${String(cell).replaceAll('"', '""')}"`;

function tableRow(detection) {
  const { id, label, site, file, wallS, score, clip, sizeBytes, target } = detection;
  const { mark, hasbird } = choiceOf(detection, markOf(detection));
  return {
    id, mark, hasbird,
    label: mark === "right" ? guarded(label) : "",
    detected: guarded(label),
    score,
    time: wallS === null ? "" : `${timeText(detection)} ${detection.zone}`.trim(),
    site: guarded(site),
    // Clips of one day share their weather and their birds, so validation must not divide them.
    group: guarded(`${site} ${wallS === null ? file : dayText(dayOf(wallS))}`),
    file: guarded(file, "./"),
    path: clip && clipPath(detection),
    clip: guarded(clip, "./"),
    clip_bytes: sizeBytes,
    target: guarded(target ?? ""),
    channel: evidenceOn(detection).finds[0]?.mark.channel || detection.channel,
    heard: heardCell(marksOn(detection).map(({ mark }) => mark)),
  };
}

// The marks themselves. A row's other cells say only what they make of its clip.
const heardCell = (own) =>
  own.map(({ recording, startS, endS, channel, verdict }) => `${recording} ${+startS.toFixed(3)} to ${+endS.toFixed(3)} s in ${channel} ${verdict}`).join(" | ");
const HEARD = /([rdw][0-9a-f]{14}) ([\d.]+) to ([\d.]+) s in (\d+) ([a-z ]*[a-z])/g;

const COLUMNS = "id mark hasbird label detected score time site group file path clip clip_bytes target channel heard".split(" ");

const countedAndNamed = (kind, names) => (names.length ? ` ${kind}: ${countText(names.length)}, such as ${names[0]}.` : "");

function recordingsHere() {
  const here = markable.flatMap(({ recording, sameSound }) => [recording, ...sameSound.map(([other]) => other)]);
  return new Set([...here, ...report.formers.map(([, recording]) => recording)]);
}

function saveMarks() {
  const marked = markedAmong(markable);
  const [shown, here] = [new Set(marked.flatMap(marksOn).map(({ mark }) => mark)), recordingsHere()];
  const others = allMarks().filter((mark) => !shown.has(mark));
  const strays = countedAndNamed("Marks in this browser that match nothing in this report, and are not saved",
    others.filter(({ recording }) => !here.has(recording)).map(({ recording }) => recording));
  // No clip shows these now, but another threshold may bring theirs back.
  const waiting = others.filter(({ recording }) => here.has(recording))
    .map((mark) => ({ detected: guarded(mark.label), clip_bytes: 0, heard: heardCell([mark]) }));
  if (!marked.length && !waiting.length) return tell(`There are no marks to save yet.${strays}`);
  const rows = marked.map(tableRow);
  const lines = [COLUMNS, ...[...rows, ...waiting].map((row) => COLUMNS.map((name) => quoted(row[name] ?? "")))];
  const table = new Blob(["\ufeff", ...lines.map((cells) => `${cells.join(",")}\r\n`)], { type: "text/csv" });
  element("a", { href: URL.createObjectURL(table), download: "aru-marks.csv" }).click();
  const usable = rows.filter(({ mark, clip }) => mark !== "unsure" && clip).length;
  const clipless = countedAndNamed("Saved, though their clips are gone", rows.filter(({ clip }) => !clip).map(({ id, file }) => `${id} of ${file}`));
  const unshown = waiting.length ? ` Also saved, though no clip shows them now: ${countText(waiting.length)}.` : "";
  tell(`Marks sent to your downloads as aru-marks.csv: ${countText(rows.length)}. Those with a clip that a ` +
    `model can learn from: ${countText(usable)}.${clipless}${unshown}${strays}`);
}

// The rows under the header that has `id`, whatever delimiter, quotes and title a spreadsheet has given them.
function readTable(text) {
  const nameOf = (cell) => cell.toLowerCase().replace(/[^a-z]/g, "");
  for (const delimiter of "\t;,") {
    const lines = [[]];
    for (const [, inQuotes, bare, end] of text.matchAll(new RegExp(` *(?:"((?:[^"]|"")*)" *|([^${delimiter}\\r\\n]*))(${delimiter}|\\r\\n?|\\n|$)`, "g"))) {
      lines.at(-1).push((inQuotes?.replaceAll('""', '"') ?? bare).trim());
      if (end !== delimiter) lines.push([]);
    }
    const first = lines.findIndex((cells) => cells.length > 1 && cells.map(nameOf).includes("id"));
    if (first < 0) continue;
    const names = lines[first].map(nameOf);
    return lines.slice(first + 1).map((cells) => Object.fromEntries(names.map((name, at) => [name, cells[at] ?? ""])));
  }
  return [];
}

function marksIn({ id, mark = "", heard = "", detected = "", clipbytes = "" }) {
  const verdict = mark.toLowerCase();
  const label = detected.replace(/^'(?=\s*[=+\-@])/, "");
  const listed = Array.from(heard.toLowerCase().matchAll(HEARD), ([, recording, startS, endS, channel, said]) =>
    ({ recording, startS: +startS, endS: +endS, channel: +channel, label, verdict: said }));
  // A mark that was corrected in the table counts in place of those that it came from.
  if (label && listed.length && (!id || listed.some((each) => each.verdict === verdict))) return listed;
  return verdict && id ? [markWithId(id.toLowerCase(), verdict, +clipbytes.replace(/[.,]00?$|\D/g, "")) ?? { recording: id }] : [];
}

async function loadMarks(file) {
  const saved = readTable(await file.text()).flatMap(marksIn);
  if (!saved.length) return tell(`${file.name} holds no marks. Choose a table that Save marks wrote.`);
  const here = recordingsHere();
  const known = [...new Map(saved.filter(({ recording }) => here.has(recording)).map((mark) => [keyOf(mark), mark])).values()];
  const stored = (mark) => marks.get(mark.recording)?.get(keyOf(mark));
  const differing = known.filter((mark) => stored(mark) && stored(mark).verdict !== mark.verdict);
  tell(`Marks loaded: ${countText(known.length - differing.length)}.` +
    countedAndNamed("Marks here that differ, and were kept", differing.map(({ recording, startS }) => `${startS} s into ${recording}`)) +
    countedAndNamed("Marks that match nothing in this report", saved.filter(({ recording }) => !here.has(recording)).map(({ recording }) => recording)));
  const added = known.filter((mark) => !stored(mark));
  if (!added.length) return;
  changes.push({ added, removed: [] });
  change(changes.at(-1));
}
