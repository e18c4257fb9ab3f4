// A mark is what a listener said of a span of one recording, in one channel. What a clip shows is worked out
// from the marks on its sound, so clips can be cut again and no mark ever moves.
// There is a key for each mark, so that two open tabs never overwrite each other's work.
const STORAGE_PREFIX = "aru-mark:";
const SLACK_S = 0.01;
// By recording, and then by key.
const marks = new Map();

const keyOf = ({ recording, startS, endS, channel, label }) =>
  JSON.stringify([recording, +startS.toFixed(3), +endS.toFixed(3), channel, label]);
const allMarks = () => [...marks.values()].flatMap((own) => [...own.values()]);
const newMark = ({ recording, startS, lengthS, channel, label }, verdict) =>
  ({ recording, startS, endS: startS + lengthS, channel, label, verdict });

function usingStorage(use) {
  try {
    use(localStorage);
  } catch {
    tell("This browser will not store the marks, so a reload loses them. Press Save marks before you leave.");
  }
}

function remember(mark) {
  if (!marks.has(mark.recording)) marks.set(mark.recording, new Map());
  marks.get(mark.recording).set(keyOf(mark), mark);
}

function recallMarks() {
  usingStorage((storage) => {
    const keys = Object.keys(storage).filter((key) => key.startsWith(STORAGE_PREFIX));
    marks.clear();
    for (const key of keys) {
      const [name, verdict] = [key.slice(STORAGE_PREFIX.length), storage.getItem(key)];
      if (name.startsWith("[")) {
        const [recording, startS, endS, channel, label] = JSON.parse(name);
        remember({ recording, startS, endS, channel, label, verdict });
      } else if (verdict && markWithId(name, verdict)) {
        // Before 0.3.0, a mark was stored under its detection's id.
        change({ added: [markWithId(name, verdict)], removed: [] });
        storage.removeItem(key);
      }
    }
  });
}

let rowsById, formersById;

// A mark that has only an id. Clips of several lengths can have had it, and the shortest was surely heard.
function markWithId(id, verdict, sizeBytes = 0) {
  rowsById ??= new Map(markable.map((row) => [row.id, row]));
  formersById ??= report.formers.reduce((byId, former) => byId.set(former[0], [...(byId.get(former[0]) ?? []), former]), new Map());
  const row = rowsById.get(id);
  if (row && sizeBytes && sizeBytes === row.sizeBytes) return newMark(row, verdict);
  const candidates = (formersById.get(id) ?? []).map(([, recording, startS, endS, label]) =>
    ({ recording, startS, endS, channel: row?.channel ?? 0, label, verdict }));
  // A clip that was smaller when it was marked was shorter too.
  const share = row?.sizeBytes && sizeBytes && !candidates.length ? Math.min(1, sizeBytes / row.sizeBytes) : 1;
  if (row) candidates.push(newMark({ ...row, lengthS: row.lengthS * share }, verdict));
  return candidates.sort((first, second) => first.endS - first.startS - (second.endS - second.startS))[0];
}

const choicesOf = ({ isDrawn, label, target }) =>
  !isDrawn ? choicesByLabel.get(label) : target ? report.drawnTargetChoices : report.drawnChoices;
const choiceOf = (row, verdict) => choicesOf(row).find((choice) => choice.mark === verdict);
// Whether it says that what was looked for is there, somewhere. Any other verdict is about all of its span.
const isFind = (row, verdict) => verdict === choicesOf(row)[0].mark;

// The marks on a row's sound, each with its span in the row's own seconds.
function marksOn(row) {
  if (!marks.size) return [];
  return [[row.recording, 0], ...row.sameSound].flatMap(([recording, offsetS]) =>
    [...(marks.get(recording)?.values() ?? [])]
      .map((mark) => ({ mark, span: [mark.startS + offsetS - row.startS, mark.endS + offsetS - row.startS] }))
      .filter(({ mark, span }) => mark.label === row.label && choiceOf(row, mark.verdict) && sharedS(span, [0, row.lengthS]) > SLACK_S));
}

const sharedS = ([start, end], [otherStart, otherEnd]) => Math.min(end, otherEnd) - Math.max(start, otherStart);
const contains = (outer, inner) => sharedS(outer, inner) > inner[1] - inner[0] - SLACK_S;
const isOwn = (row, { span }) => contains(span, [0, row.lengthS]) && contains([0, row.lengthS], span);
const flaggedIn = (row) => (row.flaggedS.length ? row.flaggedS : [[0, row.lengthS]]);

const without = (spans, holes) => holes.reduce(
  (left, [from, to]) => left.flatMap(([start, end]) => [[start, Math.min(end, from)], [Math.max(start, to), end]]),
  spans,
).filter(([start, end]) => end - start > SLACK_S);

// The marks that say that what was looked for is in a row, and those that deny it.
function evidenceOn(row) {
  const placed = marksOn(row);
  const denials = placed.filter(({ mark }) => !isFind(row, mark.verdict) && [0, row.channel].includes(mark.channel));
  // A find inside a denial is the newer, since a denial takes the place of the finds in it.
  const finds = placed.filter(({ mark, span }) => isFind(row, mark.verdict) &&
    without(flaggedIn(row), denials.map((denial) => denial.span).filter((denied) => !contains(denied, span)))
      .some((left) => sharedS(left, span) > SLACK_S));
  return { placed, finds, denials };
}

function markOf(row) {
  const { placed, finds, denials } = evidenceOn(row);
  if (!placed.length) return "";
  const own = [...finds, ...denials, ...placed.filter(({ mark }) => isFind(row, mark.verdict))].find((each) => isOwn(row, each));
  if (finds.length || own) return (finds[0] ?? own).mark.verdict;
  if (without(flaggedIn(row), denials.map(({ span }) => span)).length) return "";
  const verdicts = new Set(denials.map(({ mark }) => mark.verdict));
  return verdicts.size === 1 ? denials[0].mark.verdict : choicesOf(row)[1].mark;
}

const markedAmong = (rows) => rows.filter(markOf);
// Part of its sound was marked, but it now flags sound that nobody has heard.
const needsListening = (row) => !markOf(row) && marksOn(row).length > 0;

function change({ added, removed }) {
  for (const mark of removed) marks.get(mark.recording)?.delete(keyOf(mark));
  added.forEach(remember);
  usingStorage((storage) => {
    for (const mark of removed) storage.removeItem(STORAGE_PREFIX + keyOf(mark));
    for (const mark of added) storage.setItem(STORAGE_PREFIX + keyOf(mark), mark.verdict);
  });
}

// The changes so far, each with the row that it was made on.
const changes = [];

// A new mark takes the place of those that it contradicts. With no verdict, the row loses all that it has.
function markRow(row, verdict) {
  const wasDenied = markOf(row) && !isFind(row, markOf(row));
  const isReplaced = (placed) => {
    if (!verdict || isOwn(row, placed)) return true;
    if (!isFind(row, placed.mark.verdict)) return wasDenied && isFind(row, verdict) && contains([0, row.lengthS], placed.span);
    return !isFind(row, verdict) && contains([0, row.lengthS], placed.span);
  };
  const placed = marksOn(row);
  const hasOwn = placed.some((each) => isOwn(row, each));
  const removed = placed.filter((each) => (verdict || !hasOwn ? isReplaced(each) : isOwn(row, each))).map(({ mark }) => mark);
  changes.push({ row, added: verdict ? [newMark(row, verdict)] : [], removed });
  change(changes.at(-1));
}

// Gives the change that it took back.
function undoMarks() {
  const last = changes.pop();
  change({ added: last.removed, removed: last.added });
  return last;
}
