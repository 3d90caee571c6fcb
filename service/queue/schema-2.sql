-- What version 2 adds to schema.sql. New stores are made this way too.

CREATE TABLE meta (
	revision INTEGER NOT NULL,		-- counts the commits; see struct store_mark
	boot TEXT,				-- the latest boot, and when it was by the clock of its jobs' times
	boot_time INTEGER
);
INSERT INTO meta (revision) VALUES (0);

-- The account that has the uid. NULL: not looked up yet; empty: there was none.
ALTER TABLE users ADD COLUMN name TEXT;

-- Its owner was deleted, and the uid is someone else's now.
ALTER TABLE jobs ADD COLUMN disowned INTEGER NOT NULL DEFAULT 0;

-- Its owner gave --retries 0.
ALTER TABLE jobs ADD COLUMN runs_once INTEGER NOT NULL DEFAULT 0;

-- gpunice wait has told its owner how it ended.
ALTER TABLE jobs ADD COLUMN reported INTEGER NOT NULL DEFAULT 0;
UPDATE jobs SET reported = 1 WHERE id NOT IN (SELECT job FROM parts WHERE ended IS NULL);

-- The enum reset_role of the attempt that runs.
ALTER TABLE parts ADD COLUMN blame INTEGER NOT NULL DEFAULT 0;

-- jobs.after is now only the first of these.
CREATE TABLE dependencies (
	job INTEGER,
	needs INTEGER,
	lost INTEGER NOT NULL DEFAULT 0,	-- it was cleaned away without having succeeded
	PRIMARY KEY (job, needs)
) WITHOUT ROWID;
DROP INDEX dependents;
CREATE INDEX dependents ON dependencies (needs);
CREATE INDEX unsuccessful ON parts (job) WHERE state != 'done';

-- Version 1 kept nothing of a cleaned job. It has succeeded if what came after it was ever let go.
INSERT INTO dependencies
SELECT id, after, after NOT IN (SELECT id FROM jobs) AND NOT EXISTS (
	SELECT 1 FROM parts WHERE job = id AND (attempts > 0 OR state = 'queued'))
FROM jobs WHERE after IS NOT NULL;

-- SQLite keeps up to a page of each row where it moves them about, and leaves copies there. What follows the
-- padding is in pages of its own, which secure_delete wipes.
ALTER TABLE entries RENAME TO old_entries;
CREATE TABLE entries (job INTEGER PRIMARY KEY, padding BLOB NOT NULL DEFAULT (zeroblob(4096)), data BLOB NOT NULL);
INSERT INTO entries (job, data) SELECT job, data FROM old_entries WHERE job NOT IN (
	SELECT id FROM jobs JOIN parts ON parts.job = id WHERE array IS NULL AND state = 'done');
DROP TABLE old_entries;

PRAGMA user_version = 2;
