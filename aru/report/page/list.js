// Only the page that holds the cursor is ever drawn, however many rows there are.
const PAGE_ROWS = 10;

function listRow(detection, isCurrent, onclick) {
  const cell = (className, content) => element("td", { className }, content);
  const picture = detection.preview ? element("img", { src: pictureUrl(detection), alt: "" }) : "";
  const mark = markOf(detection) && element("data", { value: markOf(detection) }, markOf(detection));
  return element("tr", { ariaCurrent: isCurrent, onclick },
    cell("thumbnail", detection.clip ? picture : "no clip"),
    cell("time", timeText(detection)),
    cell("site", detection.site),
    cell("recorder", detection.recorder),
    cell("label", detection.label),
    cell("score", detection.score.toFixed(2)),
    cell("mark", mark));
}

function showList(shown, cursor, onChoose) {
  const first = cursor - (cursor % PAGE_ROWS);
  const rows = shown.slice(first, first + PAGE_ROWS)
    .map((detection, row) => listRow(detection, first + row === cursor, () => onChoose(first + row)));
  byId("rows").replaceChildren(...rows);
  byId("position").textContent = shown.length ? `${countText(cursor + 1)} of ${countText(shown.length)}` : "No detections";
  byId("previous-page").disabled = first === 0;
  byId("next-page").disabled = first + PAGE_ROWS >= shown.length;
  for (const header of document.querySelectorAll("[data-sort]")) {
    header.ariaSort = header.dataset.sort !== sorting.column ? "none" : sorting.isDescending ? "descending" : "ascending";
  }
}
