// A cell for each hour of each day, with the totals of days above and of hours beside.
const chart = byId("chart");
const columnByDay = new Map(report.days.map((day, column) => [day, column]));
const PLOT = { left: 42, top: 40, hourHeight: 7, barsWidth: 64, bottom: 22 };

const cellAt = (hour) => columnByDay.get(Math.floor(hour / 24)) * 24 + (((hour % 24) + 24) % 24);
const greatest = (values) => values.reduce((most, value) => Math.max(most, value), 0);

function tallyActivity(shown, filters) {
  const counts = new Uint32Array(report.days.length * 24);
  const heardS = new Float64Array(counts.length);
  const leftOut = { undated: 0, unverified: 0, audit: 0 };
  const zones = new Set();
  const withUnverified = byId("with-unverified").checked;
  for (const { label, wallS, isUnverified, zone } of shown) {
    if (label === report.auditLabel && !filters.label) leftOut.audit++;
    else if (wallS === null) leftOut.undated++;
    else if (isUnverified && !withUnverified) leftOut.unverified++;
    else {
      counts[cellAt(Math.floor(wallS / HOUR_S))]++;
      zones.add(zone || "no stated zone");
    }
  }
  for (const station of report.stations.filter((each) => isAtStation(filters, each))) {
    for (const [hour, seconds] of station.heardSByHour) {
      if (isInDates(filters, Math.floor(hour / 24))) heardS[cellAt(hour)] += seconds;
    }
  }
  return { counts, heardS, leftOut, zones };
}

function drawChart({ counts, heardS }) {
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
  const [unheard, none, accent, muted] = ["unheard", "none", "accent", "muted"].map((name) => style.getPropertyValue(`--${name}`));
  const fill = (colour, alpha, ...box) => Object.assign(pen, { fillStyle: colour, globalAlpha: alpha }).fillRect(...box);

  const [byDay, byHour, most] = [report.days.map(() => 0), Array(24).fill(0), greatest(counts)];
  counts.forEach((count, cell) => {
    const [column, hour] = [Math.floor(cell / 24), cell % 24];
    if (report.days[column] === null) return;
    byDay[column] += count;
    byHour[hour] += count;
    const box = [left + column * dayWidth, top + hour * hourHeight, cellWidth, hourHeight - 1];
    fill(count || heardS[cell] ? none : unheard, 1, ...box);
    if (count) fill(accent, 0.2 + (0.8 * count) / most, ...box);
  });
  const [dayScale, hourScale] = [(top - 8) / (greatest(byDay) || 1), (barsWidth - 6) / (greatest(byHour) || 1)];
  byDay.forEach((count, column) => fill(accent, 0.55, left + column * dayWidth, top - 6, cellWidth, -count * dayScale));
  byHour.forEach((count, hour) => fill(accent, 0.55, right + 6, top + hour * hourHeight, count * hourScale, hourHeight - 1));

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
    const heard = heardS[cell] ? ` in ${countText(Math.ceil(heardS[cell] / 60))} min heard` : "";
    if (day === null) chart.title = isHour && offsetX > right ? `${hour}:00, all days: ${countText(byHour[hour])}` : "";
    else if (isHour) chart.title = `${dayText(day)} ${hour}:00: ${countText(counts[cell])}${heard}`;
    else chart.title = `${dayText(day)}: ${countText(byDay[column])}`;
  };
}

function showActivity(shown, filters) {
  const activity = tallyActivity(shown, filters);
  chart.hidden = !report.days.length;
  if (!chart.hidden) drawChart(activity);
  const leftOut = Object.entries(activity.leftOut).filter(([, count]) => count);
  byId("busiest").textContent = `up to ${countText(greatest(activity.counts))} an hour`;
  byId("activity-note").textContent = [
    activity.zones.size ? `Hours are as recorded: ${[...activity.zones].sort().join(", ")}.` : "",
    leftOut.length ? `Not drawn: ${leftOut.map(([kind, count]) => `${countText(count)} ${kind}`).join(", ")}.` : "",
  ].join(" ");
}
