// A key for each mark, so that two open tabs never overwrite each other's work.
const STORAGE_PREFIX = "aru-mark:";
const marks = new Map();

function usingStorage(use) {
  try {
    use(localStorage);
  } catch {
    tell("This browser will not store the marks, so a reload loses them. Press Save marks before you leave.");
  }
}

function recallMarks() {
  usingStorage((storage) => {
    const keys = Object.keys(storage).filter((key) => key.startsWith(STORAGE_PREFIX));
    marks.clear();
    for (const key of keys) marks.set(key.slice(STORAGE_PREFIX.length), storage.getItem(key));
  });
}

// An empty mark is kept too, as it overrules those that the row would inherit.
function store(id, mark) {
  if (mark === null) marks.delete(id);
  else marks.set(id, mark);
  const key = STORAGE_PREFIX + id;
  usingStorage((storage) => (mark === null ? storage.removeItem(key) : storage.setItem(key, mark)));
}

// Whether it says that the clip holds what was looked for, which stays true however the clip grows.
const isFind = (row, mark) => mark === choicesOf(row)[0].mark;

function setMark(row, mark) {
  store(row.id, mark || (row.formers.length ? "" : null));
  // The newest mark counts, also if the earlier threshold comes back.
  for (const [id, hasSameBest] of row.formers) {
    const isContradicted = mark && !isFind(row, mark) && isFind(row, marks.get(id));
    if (hasSameBest || isContradicted) store(id, null);
  }
}

// A clip that was cut again takes a find from any that it replaced, or else the mark of its best window's.
function markIn(known, row) {
  const own = known.get(row.id);
  if (own === "" || !row.formers.length) return own ?? "";
  const find = row.formers.map(([id]) => known.get(id)).find((mark) => isFind(row, mark));
  const sameBest = row.formers.find(([id, hasSameBest]) => hasSameBest && known.get(id));
  return find ?? own ?? known.get(sameBest?.[0]) ?? "";
}

const markOf = (row) => markIn(marks, row);
const idsOf = (rows) => new Set(rows.flatMap(({ id, formers }) => [id, ...formers.map(([former]) => former)]));
const choicesOf = ({ isDrawn, label, target }) =>
  !isDrawn ? choicesByLabel.get(label) : target ? report.drawnTargetChoices : report.drawnChoices;
const choiceOf = (row, mark) => choicesOf(row).find((choice) => choice.mark === mark);
const markedAmong = (rows) => rows.filter((each) => markOf(each) && choiceOf(each, markOf(each)));

// For each change, the rows that it touched and the marks that they had.
const earlierMarks = [];

function changeMarks(changes) {
  if (changes.length) earlierMarks.push(changes.map(([row]) => [row, markOf(row)]));
  for (const [row, mark] of changes) setMark(row, mark);
}

// Gives the first row that it changed back.
function undoMarks() {
  const changes = earlierMarks.pop();
  for (const [row, mark] of changes) setMark(row, mark);
  return changes[0][0];
}
