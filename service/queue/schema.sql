-- Version 1 of the queue's store. Times are in seconds since 1970, and fractions in hundredths of a percent.

CREATE TABLE users (
	uid INTEGER PRIMARY KEY,
	paused INTEGER NOT NULL DEFAULT 0,	-- root's pause holds everyone's jobs
	last_turn INTEGER NOT NULL DEFAULT 0,
	parts INTEGER NOT NULL DEFAULT 0,	-- these two count towards the user's limits
	bytes INTEGER NOT NULL DEFAULT 0
);

CREATE TABLE jobs (
	id INTEGER PRIMARY KEY AUTOINCREMENT,
	uid INTEGER NOT NULL,
	name TEXT,
	command TEXT NOT NULL,			-- its beginning, to be shown
	program TEXT NOT NULL,
	array TEXT,				-- NULL: the job has one part, numbered 0
	after INTEGER,
	retries INTEGER NOT NULL,
	fraction INTEGER NOT NULL,		-- 0: auto
	found TEXT,				-- what auto found, to be shown
	gpu_memory INTEGER NOT NULL,
	device TEXT,
	needs_gpu INTEGER NOT NULL,		-- the machine had one when the job came
	submitted INTEGER NOT NULL,
	bytes INTEGER NOT NULL
);
CREATE INDEX jobs_of_user ON jobs (uid);
CREATE INDEX dependents ON jobs (after) WHERE after IS NOT NULL;

-- The entries of spool.h. They are kept apart, so that a listing does not read them.
CREATE TABLE entries (job INTEGER PRIMARY KEY, data BLOB NOT NULL);

CREATE TABLE parts (
	job INTEGER,
	part INTEGER,
	uid INTEGER NOT NULL,
	state TEXT NOT NULL,
	paused INTEGER NOT NULL DEFAULT 0,	-- 1: by its owner; 2: by an administrator
	cancelling INTEGER NOT NULL DEFAULT 0,
	attempts INTEGER NOT NULL DEFAULT 0,
	retries_used INTEGER NOT NULL DEFAULT 0,
	resets_caused INTEGER NOT NULL DEFAULT 0,
	resets_suffered INTEGER NOT NULL DEFAULT 0,
	gpu TEXT,				-- the rest is of the latest attempt
	fraction INTEGER,
	boot TEXT,
	started INTEGER,
	ended INTEGER,				-- NULL for as long as the part is waiting, queued or running
	exit_status INTEGER,
	reason TEXT,
	PRIMARY KEY (job, part)
) WITHOUT ROWID;
CREATE INDEX ready ON parts (uid, job, part) WHERE state = 'queued' AND paused = 0;
CREATE INDEX unfinished ON parts (job) WHERE ended IS NULL;

-- What auto has found. A job can falsify its count of work, so each user has their own.
CREATE TABLE counts (
	uid INTEGER,
	program TEXT,
	gpu TEXT,
	count INTEGER NOT NULL,
	PRIMARY KEY (uid, program, gpu)
) WITHOUT ROWID;

PRAGMA user_version = 1;
