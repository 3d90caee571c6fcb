-- What version 3 adds to schema-2.sql.

ALTER TABLE jobs ADD COLUMN gpu_count INTEGER NOT NULL DEFAULT 1;	-- parts.gpu lists that many, with commas
ALTER TABLE jobs ADD COLUMN time_limit_ns INTEGER;			-- to be shown; the entries have it too
ALTER TABLE jobs ADD COLUMN hours INTEGER NOT NULL DEFAULT 0;		-- as in hours.h

-- The command as a shell would need it. Empty: the same as `command`; NULL: not known.
ALTER TABLE jobs ADD COLUMN quoted TEXT;

-- Over all attempts. NULL: nothing has counted it.
ALTER TABLE parts ADD COLUMN gpu_time_ns INTEGER;
ALTER TABLE parts ADD COLUMN peak_memory_bytes INTEGER;

-- Its job's hours, while it is set aside until those begin. The scheduler then never has to pass over it.
ALTER TABLE parts ADD COLUMN deferred INTEGER NOT NULL DEFAULT 0;
CREATE INDEX deferrals ON parts (deferred) WHERE deferred > 0;
DROP INDEX ready;
CREATE INDEX ready ON parts (uid, job, part) WHERE state = 'queued' AND paused = 0 AND deferred = 0;

-- The GPUs that get no new job.
CREATE TABLE drained (gpu TEXT PRIMARY KEY) WITHOUT ROWID;

PRAGMA user_version = 3;
