-- The ledger, which docs/reference/ledger.md describes column by column. Folders in the field hold this
-- schema, so a change to it needs a higher user_version and a step in upgrade.sql.

CREATE TABLE runs (
    run INTEGER PRIMARY KEY, model TEXT, model_sha256 TEXT, threshold REAL, channel INTEGER, record TEXT
);

CREATE TABLE recordings (
    recording INTEGER PRIMARY KEY, id TEXT UNIQUE, run INTEGER REFERENCES runs, source TEXT, file TEXT,
    timestamp TEXT, recorder TEXT, site TEXT, latitude REAL, longitude REAL, deployment_lines TEXT,
    duration_s REAL, kept_s REAL, muted_s REAL, size_bytes INTEGER, kept_bytes INTEGER, rate_hz INTEGER,
    complete INTEGER, clips TEXT, audit_share REAL, path TEXT, stamp TEXT, audio_crc TEXT,
    serial TEXT, battery_v REAL, temperature_c REAL,
    recorded_timestamp TEXT, recorded_latitude REAL, recorded_longitude REAL, assumed_zone TEXT,
    has_old_guano INTEGER, is_open INTEGER,
    lost_s REAL, skipped_s REAL, clipped_s REAL, channels INTEGER, dead_channels TEXT,
    recorder_zone TEXT, repeated_s REAL, repeats TEXT, opening INTEGER, is_hidden INTEGER,
    recorder_serial TEXT
);
CREATE INDEX recordings_with_old_guano ON recordings (recording) WHERE has_old_guano;

CREATE TABLE detections (
    detection INTEGER PRIMARY KEY, recording INTEGER REFERENCES recordings ON DELETE CASCADE, id TEXT,
    start_s REAL, end_s REAL, timestamp TEXT, label TEXT, score REAL, clip TEXT, clock TEXT, muted_s REAL,
    is_open INTEGER, channel INTEGER, size_bytes INTEGER
);
CREATE INDEX detections_by_recording ON detections (recording);

CREATE TABLE calls (
    call INTEGER PRIMARY KEY, recording INTEGER REFERENCES recordings ON DELETE CASCADE,
    start_s REAL, end_s REAL, timestamp TEXT, label TEXT, score REAL, channel INTEGER
);
CREATE INDEX calls_by_recording ON calls (recording);

CREATE TABLE scores (
    recording INTEGER REFERENCES recordings ON DELETE CASCADE, start_s REAL, timestamp TEXT, steps BLOB
);
CREATE INDEX scores_by_recording ON scores (recording);

-- Of files: each window's exact score, channel, speech and calls, as pipeline/replay.py packs them.
CREATE TABLE verdicts (recording INTEGER PRIMARY KEY REFERENCES recordings ON DELETE CASCADE, packed BLOB);

-- Of files: what their sound is known by, as audio/signature.py packs it.
CREATE TABLE signatures (recording INTEGER PRIMARY KEY REFERENCES recordings ON DELETE CASCADE, packed BLOB);

-- Detections that others have replaced. They give the span of a mark that has only its id.
CREATE TABLE former_detections (
    recording_id TEXT, id TEXT, start_s REAL, end_s REAL, label TEXT, score REAL,
    PRIMARY KEY (recording_id, id, end_s)
) WITHOUT ROWID;

CREATE TABLE intervals (
    recording INTEGER REFERENCES recordings ON DELETE CASCADE, start_s REAL, end_s REAL, kind TEXT
);
CREATE INDEX intervals_by_recording ON intervals (recording);
CREATE INDEX intervals_left_out ON intervals (recording) WHERE kind IN ('repeated', 'excluded');

CREATE TABLE effort (
    minute INTEGER PRIMARY KEY, recording INTEGER, timestamp TEXT, heard_s REAL, lost_s REAL, off_s REAL,
    kept_s REAL, muted_s REAL, level_dbfs REAL, peak_dbfs REAL, clipped_samples INTEGER, overflows INTEGER,
    free_mb REAL, fault TEXT, clock TEXT, is_open INTEGER
);

CREATE TABLE events (
    event INTEGER PRIMARY KEY, recording INTEGER, timestamp TEXT, level TEXT, message TEXT, clock TEXT
);

CREATE TABLE deployments (
    line INTEGER PRIMARY KEY, serial TEXT, folder TEXT, site TEXT, recorder TEXT, latitude REAL,
    longitude REAL, timezone TEXT, clock_offset_s REAL, first_time TEXT, end_time TEXT, exclude INTEGER
);

-- Everywhere that a recording has been seen.
CREATE TABLE files (
    name TEXT, fingerprint TEXT, stamp TEXT, path TEXT,
    recording INTEGER REFERENCES recordings ON DELETE CASCADE, modified_ns INTEGER
);
CREATE INDEX files_by_time ON files (modified_ns, fingerprint);
CREATE INDEX files_by_name ON files (name, fingerprint);
CREATE INDEX files_by_path ON files (path);
CREATE INDEX files_by_recording ON files (recording);

-- Clips that a committed transaction has still to move into place or, with nothing staged, to delete.
CREATE TABLE pending_clips (clip TEXT PRIMARY KEY, staged TEXT) WITHOUT ROWID;

-- How each CSV table was left, which tells our own text from someone's edits.
CREATE TABLE bookmarks (
    name TEXT PRIMARY KEY, last_row INTEGER, size_bytes INTEGER, crc INTEGER, has_bom INTEGER,
    is_outdated INTEGER
) WITHOUT ROWID;

-- Hashes of the Raven and Audacity tables as they were written, which tells them from someone's corrections.
CREATE TABLE selection_tables (digest TEXT PRIMARY KEY, threshold REAL) WITHOUT ROWID;

-- The species and the audit know a recording by its id, which outlasts scoring it again.
CREATE TABLE species (
    recording_id TEXT, start_s REAL, end_s REAL, common_name TEXT, scientific_name TEXT, confidence REAL,
    clip TEXT, is_audit INTEGER, live_timestamp TEXT, clock TEXT, source TEXT
);
CREATE INDEX species_by_recording ON species (recording_id, start_s);

CREATE TABLE audit_draws (draw INTEGER PRIMARY KEY, model_sha256 TEXT);

CREATE TABLE audit_chances (
    draw INTEGER, recording_id TEXT, first INTEGER, until INTEGER, threshold REAL, audit_share REAL,
    chances BLOB
);

CREATE TABLE audit_windows (
    id TEXT UNIQUE, draw INTEGER, recording_id TEXT, position INTEGER, start_s REAL, step INTEGER,
    stratum INTEGER, stretch TEXT, clip TEXT, hasbird INTEGER, marks_table INTEGER
);

PRAGMA user_version = 3;
