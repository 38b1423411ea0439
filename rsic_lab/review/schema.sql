-- Version 2. Labels are only ever added; undo marks one as undone.
-- It only adds to version 1, so this script also upgrades a store, and records of either format fit it.
BEGIN IMMEDIATE;

CREATE TABLE IF NOT EXISTS collections (
    id INTEGER PRIMARY KEY,
    key TEXT NOT NULL UNIQUE,  -- from its content, so that nothing is imported twice
    name TEXT NOT NULL,
    source TEXT                -- an evaluation's results file
);

CREATE TABLE IF NOT EXISTS items (
    id INTEGER PRIMARY KEY,
    collection INTEGER NOT NULL REFERENCES collections,
    name TEXT NOT NULL,
    path TEXT NOT NULL,
    content TEXT NOT NULL,
    split TEXT NOT NULL,
    scene TEXT NOT NULL,
    refs TEXT NOT NULL,        -- JSON
    caption TEXT NOT NULL,
    score REAL,
    confidence REAL,
    steps REAL,
    disagreement INTEGER,
    suspicion REAL,
    line_start INTEGER,        -- where its result lies in the source,
    line_hash TEXT,            -- and proof that it has not changed
    UNIQUE (collection, name)
);

-- Made when an item is first shown, so that its labels outlive the upload, the run and the model.
CREATE TABLE IF NOT EXISTS copies (
    item INTEGER PRIMARY KEY REFERENCES items,
    thumbnail TEXT NOT NULL,
    shown TEXT NOT NULL,       -- JSON: exactly what the viewer is given
    suffix TEXT NOT NULL,
    file BLOB NOT NULL
);

CREATE TABLE IF NOT EXISTS labels (
    id INTEGER PRIMARY KEY,
    item INTEGER NOT NULL REFERENCES copies,
    annotator TEXT NOT NULL,
    settles INTEGER NOT NULL,  -- 1 for a lead's ruling
    verdict TEXT,              -- NULL while the item is half done
    body TEXT NOT NULL,        -- JSON
    undone INTEGER NOT NULL DEFAULT 0,
    created TEXT NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%fZ'))
);
CREATE INDEX IF NOT EXISTS labels_by_item ON labels (item, annotator, settles, undone);
CREATE INDEX IF NOT EXISTS labels_by_annotator ON labels (annotator, undone);

CREATE VIEW IF NOT EXISTS answers AS
SELECT * FROM labels AS this WHERE id = (
    SELECT max(id) FROM labels WHERE item = this.item AND annotator = this.annotator AND settles = this.settles AND undone = 0
);

CREATE TABLE IF NOT EXISTS samples (
    id INTEGER PRIMARY KEY,
    collection INTEGER NOT NULL REFERENCES collections,
    seed INTEGER NOT NULL,
    size INTEGER NOT NULL,
    population INTEGER NOT NULL
);

CREATE TABLE IF NOT EXISTS assignments (
    sample INTEGER NOT NULL REFERENCES samples,
    item INTEGER NOT NULL REFERENCES items,
    annotator TEXT NOT NULL,
    PRIMARY KEY (annotator, item, sample)
);
CREATE INDEX IF NOT EXISTS assignments_by_item ON assignments (item, sample);
CREATE INDEX IF NOT EXISTS assignments_by_sample ON assignments (sample);
CREATE INDEX IF NOT EXISTS samples_by_collection ON samples (collection);

-- A withdrawn sample no longer counts, but the answers to it do.
CREATE TABLE IF NOT EXISTS withdrawals (sample INTEGER PRIMARY KEY REFERENCES samples);
CREATE VIEW IF NOT EXISTS shares AS SELECT * FROM assignments WHERE sample NOT IN withdrawals;

-- A collection whose items each hold two systems' captions.
CREATE TABLE IF NOT EXISTS comparisons (
    collection INTEGER PRIMARY KEY REFERENCES collections,
    first TEXT NOT NULL,       -- the systems' names
    second TEXT NOT NULL,
    identical INTEGER NOT NULL -- pictures left out, since both say the same
);

CREATE TABLE IF NOT EXISTS pairs (
    item INTEGER PRIMARY KEY REFERENCES items,  -- its caption is shown as A
    origin INTEGER NOT NULL REFERENCES items,   -- where its picture comes from
    rival TEXT NOT NULL,       -- shown as B
    swapped INTEGER NOT NULL   -- 1 if A is the second system's
);

-- How well a caption matches its picture, by the picture-text model.
CREATE TABLE IF NOT EXISTS fits (
    item INTEGER PRIMARY KEY REFERENCES items,
    fit REAL NOT NULL
);

CREATE TABLE IF NOT EXISTS vectors (
    model TEXT NOT NULL,
    content TEXT NOT NULL,     -- of the picture
    vector BLOB NOT NULL,      -- float16
    PRIMARY KEY (model, content)
);

PRAGMA user_version = 2;
COMMIT;
