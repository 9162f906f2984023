"""The store's format. Never edit a released migration: add one, and a fixture in tests/store/fixtures."""

APPLICATION_ID = 0x4D524B4C  # "MRKL"

MIGRATIONS = [
    """
    CREATE TABLE sessions (
        number INTEGER PRIMARY KEY AUTOINCREMENT,
        name TEXT NOT NULL UNIQUE,
        created REAL NOT NULL,
        updated REAL NOT NULL
    );
    -- A run is one exchange of its session. An imported one has no settings.
    CREATE TABLE runs (
        number INTEGER PRIMARY KEY AUTOINCREMENT,
        id TEXT NOT NULL UNIQUE,
        session INTEGER NOT NULL REFERENCES sessions ON DELETE CASCADE,
        position INTEGER NOT NULL,
        started REAL NOT NULL,
        today TEXT,
        question TEXT NOT NULL,
        settings TEXT,
        setup TEXT,  -- the tools and the kind of model, as a digest into `texts`
        status TEXT,
        answer TEXT,
        error TEXT,
        unverified TEXT NOT NULL DEFAULT '[]',
        seconds REAL NOT NULL DEFAULT 0,
        UNIQUE (session, position)
    );
    CREATE TABLE messages (
        number INTEGER PRIMARY KEY,
        run INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
        body TEXT NOT NULL
    );
    CREATE INDEX messages_of_run ON messages (run);
    -- Each model call: the raw reply, and the prompt as a list of digests into `texts`.
    CREATE TABLE calls (
        number INTEGER PRIMARY KEY,
        run INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
        purpose TEXT NOT NULL,
        prompt TEXT NOT NULL,
        reply TEXT NOT NULL,
        input_tokens INTEGER NOT NULL,
        output_tokens INTEGER NOT NULL,
        cost REAL
    );
    CREATE INDEX calls_of_run ON calls (run);
    CREATE TABLE texts (
        session INTEGER NOT NULL REFERENCES sessions ON DELETE CASCADE,
        digest TEXT NOT NULL,
        text TEXT NOT NULL,
        PRIMARY KEY (session, digest)
    );
    -- The rest can be rebuilt from the messages.
    CREATE TABLE derived (
        session INTEGER NOT NULL REFERENCES sessions ON DELETE CASCADE,
        kind TEXT NOT NULL,
        position INTEGER NOT NULL,
        value BLOB NOT NULL,
        PRIMARY KEY (session, kind, position)
    );
    CREATE VIRTUAL TABLE search USING fts5(session, terms, tokenize = 'ascii');
    """,
    # From here on, a run that was undone has a negative position.
    """
    CREATE TABLE facts (
        number INTEGER PRIMARY KEY AUTOINCREMENT,
        user TEXT NOT NULL,
        text TEXT NOT NULL,
        created REAL NOT NULL
    );
    CREATE INDEX facts_of_user ON facts (user);
    ALTER TABLE runs ADD COLUMN pending TEXT;
    ALTER TABLE calls ADD COLUMN seconds REAL;
    ALTER TABLE calls ADD COLUMN recalled TEXT;  -- a digest into `texts`, of a list of digests and of facts' numbers
    CREATE INDEX messages_with_attachments ON messages (run) WHERE instr(CAST(body AS BLOB), '"attached": [');
    """,
    # A session that several users have shared becomes the owner's, so that none of them is shown it again.
    """
    ALTER TABLE sessions ADD COLUMN user TEXT NOT NULL DEFAULT '@owner';
    ALTER TABLE sessions ADD COLUMN by_program INTEGER NOT NULL DEFAULT 0;  -- its last turn came from Python
    ALTER TABLE runs ADD COLUMN begun TEXT;  -- a JSON list of the tool calls that were started
    CREATE INDEX sessions_by_ending ON sessions (substr(name, -12));  -- a batch's row finds its last try by it
    UPDATE sessions SET user = held.user FROM (
        SELECT session, min(user) AS user FROM (
            SELECT session, json_extract(settings, '$.values.user') AS user
            FROM runs WHERE json_valid(settings)
        ) GROUP BY session HAVING count(DISTINCT user) = 1
    ) AS held WHERE held.session = number;
    UPDATE sessions SET by_program = 1 WHERE number IN (
        SELECT session FROM runs
        WHERE status = 'paused' OR CASE WHEN json_valid(settings) THEN json_extract(settings, '$.own_model') END
    );
    """,
]
VERSION = len(MIGRATIONS)
