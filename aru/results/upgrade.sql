-- Brings a ledger of format 2 to format 3.

ALTER TABLE recordings ADD recorder_zone TEXT DEFAULT '';
ALTER TABLE recordings ADD repeated_s REAL DEFAULT 0;
ALTER TABLE recordings ADD repeats TEXT DEFAULT '';
ALTER TABLE recordings ADD opening INTEGER DEFAULT 0;
ALTER TABLE recordings ADD is_hidden INTEGER DEFAULT 0;
ALTER TABLE recordings ADD recorder_serial TEXT DEFAULT '';
ALTER TABLE files ADD modified_ns INTEGER DEFAULT 0;
CREATE INDEX files_by_time ON files (modified_ns, fingerprint);
ALTER TABLE detections ADD size_bytes INTEGER DEFAULT 0;
ALTER TABLE deployments ADD exclude INTEGER DEFAULT 0;
CREATE TABLE signatures (recording INTEGER PRIMARY KEY REFERENCES recordings ON DELETE CASCADE, packed BLOB);
CREATE INDEX intervals_left_out ON intervals (recording) WHERE kind IN ('repeated', 'excluded');

-- Format 2 made these tables only once they were needed.
CREATE TABLE IF NOT EXISTS species (
    recording_id TEXT, start_s REAL, end_s REAL, common_name TEXT, scientific_name TEXT, confidence REAL,
    clip TEXT, is_audit INTEGER, live_timestamp TEXT, clock TEXT, source TEXT
);
CREATE INDEX IF NOT EXISTS species_by_recording ON species (recording_id, start_s);
CREATE TABLE IF NOT EXISTS unclassified (recording_id TEXT PRIMARY KEY);
CREATE TABLE IF NOT EXISTS audit_draws (draw INTEGER PRIMARY KEY, model_sha256 TEXT);
CREATE TABLE IF NOT EXISTS audit_chances (
    draw INTEGER, recording_id TEXT, first INTEGER, until INTEGER, threshold REAL, audit_share REAL,
    chances BLOB
);
CREATE TABLE IF NOT EXISTS audit_windows (
    id TEXT UNIQUE, draw INTEGER, recording_id TEXT, position INTEGER, start_s REAL, step INTEGER,
    stratum INTEGER, stretch TEXT, clip TEXT, hasbird INTEGER
);
ALTER TABLE audit_windows ADD marks_table INTEGER DEFAULT 0;

-- The classifier heard each clip that has a species, unless the recording has gained sound since.
INSERT INTO species
SELECT s.recording_id, d.start_s, d.end_s, '', '', 0, d.clip, s.is_audit, '', s.clock, s.source
FROM species s CROSS JOIN recordings r ON r.id = s.recording_id
CROSS JOIN detections d ON d.recording = r.recording AND d.clip = s.clip
WHERE s.clip != '' AND s.common_name != '' AND s.recording_id NOT IN unclassified
GROUP BY d.detection;
DROP TABLE unclassified;

UPDATE bookmarks SET is_outdated = 1 WHERE name IN ('detections', 'recordings', 'calls', 'species');

PRAGMA user_version = 3;
