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
  };
}

const countedAndNamed = (kind, names) => (names.length ? ` ${kind}: ${countText(names.length)}, such as ${names[0]}.` : "");

function saveMarks() {
  const marked = markedAmong(markable);
  const ids = idsOf(marked);
  const strays = countedAndNamed("Marks in this browser that match nothing in this report, and are not saved",
    [...marks.keys()].filter((id) => marks.get(id) && !ids.has(id)));
  if (!marked.length) return tell(`There are no marks to save yet.${strays}`);
  const rows = marked.map(tableRow);
  const lines = [Object.keys(rows[0]), ...rows.map((row) => Object.values(row).map(quoted))];
  const table = new Blob(["\ufeff", ...lines.map((cells) => `${cells.join(",")}\r\n`)], { type: "text/csv" });
  element("a", { href: URL.createObjectURL(table), download: "aru-marks.csv" }).click();
  const usable = rows.filter(({ mark, clip }) => mark !== "unsure" && clip).length;
  const clipless = countedAndNamed("Saved, though their clips are gone", rows.filter(({ clip }) => !clip).map(({ id, file }) => `${id} of ${file}`));
  tell(`Marks sent to your downloads as aru-marks.csv: ${countText(rows.length)}. Those with a clip that a ` +
    `model can learn from: ${countText(usable)}.${clipless}${strays}`);
}

// An id and its mark are neighbours, whatever delimiter and quotes a spreadsheet has given them.
const ID_AND_MARK = /\b([dw][0-9a-f]{14})"?[,;\t] *"?([a-z ]*[a-z])/gi;

async function loadMarks(file) {
  const found = (await file.text()).toLowerCase().matchAll(ID_AND_MARK);
  const saved = new Map(Array.from(found, ([, id, mark]) => [id, mark]));
  if (!saved.size) return tell(`${file.name} holds no marks. Choose a table that Save marks wrote.`);
  const known = markable.filter((each) => choiceOf(each, markIn(saved, each)));
  const differing = known.filter((each) => markOf(each) && markOf(each) !== markIn(saved, each));
  const ids = idsOf(known);
  tell(`Marks loaded: ${countText(known.length - differing.length)}.` +
    countedAndNamed("Marks here that differ, and were kept", differing.map(({ id }) => id)) +
    countedAndNamed("Marks that match nothing in this report", [...saved.keys()].filter((id) => !ids.has(id))));
  changeMarks(known.filter((each) => !markOf(each)).map((each) => [each, markIn(saved, each)]));
}
