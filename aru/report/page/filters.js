// Which detections are shown, and in what order.
const filterForm = byId("filters");
const sorting = { column: "score", isDescending: true };
const sortedCache = new Map();

const inReadingOrder = (texts) => [...new Set(texts)].sort(new Intl.Collator("en", { numeric: true }).compare);
const sites = inReadingOrder(report.stations.map(({ site }) => site));
const recorders = inReadingOrder(report.stations.map(({ recorder }) => recorder));
const labels = inReadingOrder(choicesByLabel.keys());
const speciesNames = inReadingOrder(report.repeated.species.values.flat().map(([name]) => name));

function offerFilters() {
  const verdicts = new Set([...choicesByLabel.values()].flat().map(({ mark }) => mark));
  const offers = { site: sites, recorder: recorders, label: labels, species: speciesNames, mark: verdicts };
  byId("species-choice").hidden = !speciesNames.length;
  for (const [name, values] of Object.entries(offers)) {
    for (const value of values) if (value) filterForm.elements[name].add(new Option(value, value));
  }
}

function readFilters() {
  const { site, recorder, label, species, mark, minScore, maxScore, firstDay, lastDay } = filterForm.elements;
  const number = (input, absent, unit = 1) => (input.value ? input.valueAsNumber / unit : absent);
  return {
    site: site.value, recorder: recorder.value, label: label.value, species: species.value, mark: mark.value,
    minScore: number(minScore, 0), maxScore: number(maxScore, 1),
    firstDay: number(firstDay, -Infinity, DAY_S * 1000), lastDay: number(lastDay, Infinity, DAY_S * 1000),
    hasDates: Boolean(firstDay.value || lastDay.value),
  };
}

const isInDates = (filters, day) => day >= filters.firstDay && day <= filters.lastDay;

const isAtStation = (filters, { site, recorder }) =>
  (!filters.site || site === filters.site) && (!filters.recorder || recorder === filters.recorder);

function passes(detection, filters) {
  const { label, score, wallS } = detection;
  return (
    +score.toFixed(2) >= filters.minScore && +score.toFixed(2) <= filters.maxScore &&
    isAtStation(filters, detection) &&
    (!filters.label || label === filters.label) &&
    (!filters.species || detection.species.some(({ name }) => name === filters.species)) &&
    (!filters.mark || (filters.mark === "again" ? needsListening(detection) : (markOf(detection) || "unmarked") === filters.mark)) &&
    (!filters.hasDates || (wallS !== null && isInDates(filters, dayOf(wallS))))
  );
}

function rankIn(texts, field) {
  const ranks = new Map(texts.map((text, rank) => [text, rank]));
  return (detection) => ranks.get(detection[field]);
}

const SORT_KEYS = {
  score: ({ score }) => score,
  time: ({ wallS }) => wallS ?? NaN,
  site: rankIn(sites, "site"),
  recorder: rankIn(recorders, "recorder"),
  label: rankIn(labels, "label"),
};

// Undated rows come last either way. Ties keep the order of the tables.
function sorted({ column, isDescending }) {
  const name = `${column} ${isDescending}`;
  if (!sortedCache.has(name)) {
    const signed = detections.map((each) => SORT_KEYS[column](each) * (isDescending ? -1 : 1));
    const keys = Float64Array.from(signed, (key) => (Number.isNaN(key) ? Number.MAX_SAFE_INTEGER : key));
    const rows = Array.from(keys.keys()).sort((first, second) => keys[first] - keys[second]);
    sortedCache.set(name, rows.map((row) => detections[row]));
  }
  return sortedCache.get(name);
}

const selection = (filters) => sorted(sorting).filter((each) => passes(each, filters));
