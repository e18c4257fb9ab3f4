// A cell for each hour of each day, with the shares of whole days above and of whole hours beside.
const chart = byId("chart");
const columnByDay = new Map(report.days.map((day, column) => [day, column]));
const PLOT = { left: 42, top: 40, hourHeight: 7, barsWidth: 64, bottom: 22 };

const cellAt = (hour) => columnByDay.get(Math.floor(hour / 24)) * 24 + (((hour % 24) + 24) % 24);
const greatest = (values) => values.reduce((most, value) => Math.max(most, value), 0);
const share = (birdS, heardS) => (heardS ? Math.min(1, birdS / heardS) : 0);
const percentText = (part) => `${(100 * part).toFixed(part < 0.1 ? 1 : 0)}%`;
const heardText = (seconds) => (seconds < 120 ? `${Math.round(seconds)} s` : `${countText(Math.round(seconds / 60))} min`);

// The seconds are those of `aru activity`. This only adds up the ones that pass the filters.
function tallyActivity(shown, filters) {
  const birdS = new Float64Array(report.days.length * 24);
  const heardS = new Float64Array(birdS.length);
  const withUnverified = byId("with-unverified").checked;
  const stations = report.stations.filter((each) => isAtStation(filters, each));
  const heardHours = new Map(stations.map((station) => [station, new Set()]));
  for (const station of stations) {
    for (const [hour, seconds, isUnverified] of station.heardS) {
      if (!isInDates(filters, Math.floor(hour / 24)) || (isUnverified && !withUnverified)) continue;
      heardS[cellAt(hour)] += seconds;
      heardHours.get(station).add(hour);
    }
  }
  const leftOut = { undated: 0, unverified: 0, audit: 0, "with no record of the time heard": 0 };
  const zones = new Set();
  let estimates = 0;
  for (const detection of shown) {
    const { label, wallS, isUnverified, station, species } = detection;
    if (label === report.auditLabel) leftOut.audit++;
    else if (wallS === null) leftOut.undated++;
    else if (isUnverified && !withUnverified) leftOut.unverified++;
    else {
      const pieces = filters.species ? species.find(({ name }) => name === filters.species).seconds : detection.birdS;
      const first = Math.floor(wallS / HOUR_S);
      const heard = pieces.filter(([later]) => heardHours.get(station).has(first + later));
      for (const [later, seconds] of heard) birdS[cellAt(first + later)] += seconds;
      if (pieces.length && !heard.length) leftOut["with no record of the time heard"]++;
      else if (!filters.species) estimates += detection.isEstimate;
      zones.add(detection.zone || "no stated zone");
    }
  }
  const sun = stations.flatMap((station) => station.sun).filter(([, sunrise, sunset]) => sunrise !== null || sunset !== null);
  const shares = birdS.map((seconds, cell) => share(seconds, heardS[cell]));
  return { birdS, heardS, shares, sun, leftOut, zones, estimates };
}

function drawChart({ birdS, heardS, shares, sun }) {
  const { left, top, hourHeight, barsWidth, bottom } = PLOT;
  const [width, base] = [chart.clientWidth, top + 24 * hourHeight];
  const right = width - barsWidth;
  const dayWidth = (right - left) / report.days.length;
  const cellWidth = dayWidth - (dayWidth > 5 ? 1 : 0);
  chart.style.height = `${base + bottom}px`;
  Object.assign(chart, { width: width * devicePixelRatio, height: (base + bottom) * devicePixelRatio });
  const pen = chart.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  const style = getComputedStyle(chart);
  const [unheard, none, accent, muted, sunlight] = ["unheard", "none", "accent", "muted", "sun"].map((name) => style.getPropertyValue(`--${name}`));
  const fill = (colour, alpha, ...box) => Object.assign(pen, { fillStyle: colour, globalAlpha: alpha }).fillRect(...box);

  const totals = (length) => Array.from({ length }, () => [0, 0]);
  const [byDay, byHour, most] = [totals(report.days.length), totals(24), greatest(shares)];
  shares.forEach((part, cell) => {
    const [column, hour] = [Math.floor(cell / 24), cell % 24];
    if (report.days[column] === null) return;
    for (const total of [byDay[column], byHour[hour]]) {
      total[0] += birdS[cell];
      total[1] += heardS[cell];
    }
    const box = [left + column * dayWidth, top + hour * hourHeight, cellWidth, hourHeight - 1];
    fill(heardS[cell] ? none : unheard, 1, ...box);
    if (part) fill(accent, 0.2 + (0.8 * part) / most, ...box);
  });
  const bars = (sums, longest) => {
    const parts = sums.map((total) => share(...total));
    const scale = longest / (greatest(parts) || 1);
    return parts.map((part) => part * scale);
  };
  bars(byDay, top - 8).forEach((length, column) => fill(accent, 0.55, left + column * dayWidth, top - 6, cellWidth, -length));
  bars(byHour, barsWidth - 6).forEach((length, hour) => fill(accent, 0.55, right + 6, top + hour * hourHeight, length, hourHeight - 1));
  for (const [day, ...events] of sun) {
    for (const wallS of events.filter((each) => each !== null)) {
      const hours = (wallS - dayOf(wallS) * DAY_S) / HOUR_S;
      fill(sunlight, 1, left + columnByDay.get(day) * dayWidth, top + hours * hourHeight - 1.5, dayWidth, 2);
    }
  }

  Object.assign(pen, { fillStyle: muted, globalAlpha: 1, font: `11px ${style.fontFamily}` });
  for (const hour of [0, 6, 12, 18]) pen.fillText(`${String(hour).padStart(2, "0")}:00`, 0, top + hour * hourHeight + 7);
  const labelWidth = pen.measureText("2000-00-00").width;
  const step = Math.ceil((1.6 * labelWidth) / dayWidth);
  report.days.forEach((day, column) => {
    const x = left + column * dayWidth;
    if (day !== null && column % step === 0 && x + labelWidth < width) pen.fillText(dayText(day), x, base + 14);
  });

  chart.onpointermove = ({ offsetX, offsetY }) => {
    const [column, hour] = [Math.floor((offsetX - left) / dayWidth), Math.floor((offsetY - top) / hourHeight)];
    const [day, cell, isHour] = [report.days[column] ?? null, column * 24 + hour, hour >= 0 && hour < 24];
    const birds = (seconds, ofS) => (ofS ? `${report.sought} in ${percentText(share(seconds, ofS))} of ${heardText(ofS)} heard` : "not heard");
    const [, ...events] = sun.find(([each]) => each === day) ?? [];
    const daylight = events.map((wallS, index) => (wallS === null ? "" : `, ${["sunrise", "sunset"][index]} ${clockText(wallS).slice(11, 16)}`));
    if (day === null) chart.title = isHour && offsetX > right ? `${hour}:00, all days: ${birds(...byHour[hour])}` : "";
    else if (isHour) chart.title = `${dayText(day)} ${hour}:00: ${birds(birdS[cell], heardS[cell])}`;
    else chart.title = `${dayText(day)}: ${birds(...byDay[column])}${daylight.join("")}`;
  };
}

function showActivity(shown, filters) {
  const activity = tallyActivity(shown, filters);
  chart.hidden = !report.days.length;
  if (!chart.hidden) drawChart(activity);
  const leftOut = Object.entries(activity.leftOut).filter(([, count]) => count);
  byId("busiest").textContent = `up to ${percentText(greatest(activity.shares))}`;
  byId("sun-key").hidden = !activity.sun.length;
  byId("activity-note").textContent = [
    activity.zones.size ? `Hours are in ${[...activity.zones].sort().join(", ")}.` : "",
    activity.estimates ? `Detections with no stored scores, whose bird time is their length less the padding: ${countText(activity.estimates)}.` : "",
    leftOut.length ? `Not drawn: ${leftOut.map(([kind, count]) => `${countText(count)} ${kind}`).join(", ")}.` : "",
  ].join(" ");
}
