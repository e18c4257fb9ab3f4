const report = JSON.parse(byId("payload").textContent);
const choicesByLabel = new Map(report.choices);
const PICTURE_AND_COPY = 2;

const detections = report.columns.id.map((id, row) => {
  const { columns, repeated } = report;
  const value = ({ values, indexes }) => values[indexes[row]];
  const station = report.stations[columns.station[row]];
  return {
    id, station, site: station.site, recorder: station.recorder,
    startS: columns.startS[row], lengthS: columns.lengthS[row], mutedS: columns.mutedS[row],
    score: columns.score[row], birdS: value(repeated.birdS), isEstimate: columns.isEstimate[row],
    species: value(repeated.species).map(([name, confidence, seconds]) => ({ name, confidence, seconds })),
    wallS: columns.wallS[row], isUnverified: columns.isUnverified[row], zone: value(repeated.zone),
    clip: columns.clip[row], sizeBytes: columns.sizeBytes[row], channel: columns.channel[row],
    preview: columns.preview[row], folderUrl: value(repeated.folderUrl),
    file: value(repeated.file), label: value(repeated.label), position: value(repeated.position),
    flaggedS: value(repeated.flaggedS),
    // Where the recording is not known, a clip's marks are its own.
    recording: value(repeated.recording)[0] || id, sameSound: value(repeated.recording)[1],
  };
});

for (const row of report.drawn) Object.assign(row, { recording: row.id, sameSound: [], startS: 0, lengthS: 1, flaggedS: [] });

const markable = [...detections, ...report.drawn];

const clipUrl = ({ folderUrl, clip }) =>
  new URL(folderUrl + clip.split("/").map(encodeURIComponent).join("/"), location.href);
const pictureUrl = ({ id, preview }) => (preview ? `${report.pictures}/${id}.jpg` : "");
const soundUrl = (detection) =>
  detection.preview === PICTURE_AND_COPY ? `${report.copies}/${detection.id}.wav` : clipUrl(detection).href;

// Where the clip is now, which is not always where it was when the report was written.
function clipPath(detection) {
  const { host, pathname } = clipUrl(detection);
  // Unlike decodeURIComponent, this takes bytes that are not UTF-8.
  const path = new URLSearchParams(`path=${pathname.replace(/[+&]/g, encodeURIComponent)}`).get("path");
  return host ? `//${host}${path}` : path.replace(/^\/([a-z]:)/i, "$1");
}
