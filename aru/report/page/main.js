// Joins the controls and the keyboard to the views.
const detectionList = { rows: [], cursor: 0 };
const drawnList = { rows: report.drawn, cursor: 0 };
let list = detectionList;

const current = () => list.rows[list.cursor];

function showCursor() {
  const isBlind = list === drawnList;
  byId("review").classList.toggle("blind", isBlind);
  [byId("show-detections").ariaPressed, byId("show-drawn").ariaPressed] = [!isBlind, isBlind];
  showList(list.rows, list.cursor, stepTo);
  showPlayer(current(), markAndStep);
  byId("undo").disabled = !changes.length;
  byId("unmark").disabled = !(current() && markOf(current()));
  storePlace({ isBlind, cursors: [detectionList, drawnList].map(({ rows, cursor }) => [rows[cursor]?.id, cursor]) });
}

function countMarks() {
  const touched = (list === drawnList ? report.drawn : detections).filter(({ recording, sameSound }) => marks.has(recording) || sameSound.length);
  const again = touched.filter(needsListening).length;
  byId("tally").textContent = `${countText(markedAmong(touched).length)} marked` +
    (again ? `, ${countText(again)} need${again > 1 ? "" : "s"} another listen` : "");
}

function showMarks() {
  countMarks();
  showCursor();
}

function showChart() {
  showActivity(detectionList.rows, readFilters());
  showCursor();
}

function applyFilters() {
  Object.assign(detectionList, { rows: selection(readFilters()), cursor: 0, hasEnded: false });
  showChart();
}

function switchTo(chosen) {
  list = chosen;
  showMarks();
  byId("list").focus({ preventScroll: true });
}

function stepTo(row) {
  const before = list.cursor;
  if (list.hasEnded) tell("");
  list.hasEnded = false;
  list.cursor = Math.max(0, Math.min(row, list.rows.length - 1));
  showCursor();
  byId("player").scrollIntoView({ block: "nearest" });
  byId("list").focus({ preventScroll: true });
  if (list.cursor !== before && byId("autoplay").checked) play();
}

// The row stays in the list even if it no longer passes the filters, so that a slip can be seen.
function markAndStep(mark) {
  const isLast = list.cursor === list.rows.length - 1;
  // One key too many must not overwrite the last mark.
  if (mark && list.hasEnded) return tell("The list has ended. To change this mark, press X or U first.");
  markRow(current(), mark);
  countMarks();
  stepTo(mark ? list.cursor + 1 : list.cursor);
  list.hasEnded = Boolean(mark) && isLast;
  if (list.hasEnded) tell("The list has ended.");
}

function undo() {
  if (!changes.length) return;
  const { row, added } = undoMarks();
  if (!row) {
    refreshList();
    return tell(`Undone. Loaded marks that were taken back: ${countText(added.length)}.`);
  }
  switchTo(row.isDrawn ? drawnList : detectionList);
  if (list.rows.includes(row)) stepTo(list.rows.indexOf(row));
  else tell("Undone, for a clip that the filters now hide.");
}

// After marks have come or gone in bulk, other rows pass the filters.
function refreshList() {
  if (readFilters().mark) applyFilters();
  showMarks();
}

function changeFor(letter) {
  const choice = current()?.clip && choicesOf(current()).find((each) => each.key === letter);
  if (choice) return () => markAndStep(choice.mark);
  if (letter === "u") return undo;
  if (letter === "x" && current() && markOf(current())) return () => markAndStep("");
}

function actionFor({ key, target, repeat }) {
  const inList = byId("review").contains(target);
  const listSteps = { ArrowDown: 1, ArrowUp: -1, PageDown: PAGE_ROWS, PageUp: -PAGE_ROWS, End: Infinity, Home: -Infinity };
  const letter = key.toLowerCase();
  const step = { ArrowRight: 1, ArrowLeft: -1 }[key] ?? { j: 1, k: -1 }[letter] ?? (inList && listSteps[key]);
  if (step) return () => stepTo(list.cursor + step);
  if (key === " " && !target.matches("button, summary, input, audio")) return togglePlay;
  // A key that is held down would mark clips that nobody has heard.
  if (!repeat) return changeFor(letter);
}

function onKey(event) {
  const isTyping = event.target.matches("#filters input, #filters select, #gain");
  if (isTyping || event.ctrlKey || event.metaKey || event.altKey) return;
  const action = actionFor(event);
  if (!action) return;
  event.preventDefault();
  action();
}

function sortBy(column) {
  sorting.isDescending = column === sorting.column ? !sorting.isDescending : column === "score";
  sorting.column = column;
  applyFilters();
  byId("list").focus({ preventScroll: true });
}

function returnTo({ isBlind, cursors = [] }) {
  detectionList.rows = selection(readFilters());
  cursors.forEach(([id, cursor], index) => {
    const each = [detectionList, drawnList][index];
    const found = each.rows.findIndex((row) => row.id === id);
    each.cursor = Math.max(0, found < 0 ? Math.min(cursor, each.rows.length - 1) : found);
  });
  if (report.drawn.length && (isBlind || !detections.length)) list = drawnList;
  showChart();
  showMarks();
}

for (const header of document.querySelectorAll("[data-sort]")) header.onclick = () => sortBy(header.dataset.sort);
filterForm.oninput = applyFilters;
filterForm.onsubmit = (event) => event.preventDefault();
// The form is cleared only after its event.
filterForm.onreset = () => setTimeout(applyFilters);
byId("with-unverified").onchange = window.onresize = showChart;
byId("autoplay").onchange = showCursor;
byId("unverified-choice").hidden = !report.stations.some(({ heardS }) => heardS.some(([, , isUnverified]) => isUnverified));
byId("show-detections").onclick = () => switchTo(detectionList);
byId("show-drawn").onclick = () => switchTo(drawnList);
byId("show-drawn").hidden = !report.drawn.length;
byId("previous-page").onclick = () => stepTo(list.cursor - (list.cursor % PAGE_ROWS) - PAGE_ROWS);
byId("next-page").onclick = () => stepTo(list.cursor - (list.cursor % PAGE_ROWS) + PAGE_ROWS);
byId("undo").onclick = ({ detail }) => detail < 2 && undo();
byId("unmark").onclick = ({ detail }) => detail < 2 && markAndStep("");
byId("save").onclick = saveMarks;
byId("load").onclick = () => byId("marks-file").click();
// Space plays the clip, and must not press again what was last clicked.
byId("review").addEventListener("click", ({ target, detail }) => detail && target.closest("button, [type=checkbox]") && byId("list").focus({ preventScroll: true }));
byId("marks-file").onchange = async ({ target }) => {
  await loadMarks(target.files[0]);
  refreshList();
  target.value = "";
};
window.onstorage = () => {
  recallMarks();
  showMarks();
};
document.addEventListener("keydown", onKey, { capture: true });

recallMarks();
offerFilters();
startPlayer();
returnTo(recallPlace());
