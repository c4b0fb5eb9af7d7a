-- silver.event__ledger
WITH last_build AS (
  SELECT * FROM silver.event__built AS receipt
), landed_extracted AS (
  SELECT CASE
    WHEN src.loaded_at ~ '^[0-9]{4}-[0-9]{2}-[0-9]{2}([T ]([01][0-9]|2[0-3]):[0-5][0-9](:[0-5][0-9]([.][0-9]+)?)?(Z|[+-](0[0-9]|1[0-4])(:?[0-5][0-9])?)?)?$'
      AND PG_INPUT_IS_VALID(src.loaded_at, 'TIMESTAMP') THEN CASE
      WHEN src.loaded_at ~ ':.*[+-]' THEN CAST(REGEXP_REPLACE(src.loaded_at, '([.][0-9]{6})[0-9]+', '\1') AS TIMESTAMPTZ) AT TIME ZONE 'UTC'
      ELSE CAST(REGEXP_REPLACE(src.loaded_at, '([.][0-9]{6})[0-9]+', '\1') AS TIMESTAMP)
    END
    WHEN src.loaded_at ~ '^[ \t-\r\x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]*[0-9]{4}-[0-9]{2}-[0-9]{2}(([Tt]|[ \t-\r\x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000])([01][0-9]|2[0-3]):[0-5][0-9](:[0-5][0-9]([.][0-9]+)?)?([ \t-\r\x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]?([Zz]|UTC|utc|GMT|gmt|[+-](0[0-9]|1[0-4])(:?[0-5][0-9])?))?)?[ \t-\r\x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]*$'
      AND PG_INPUT_IS_VALID(OVERLAY(REGEXP_REPLACE(src.loaded_at, '[^-+:.0-9]', '', 'g') PLACING ' ' FROM 11 FOR 0), 'TIMESTAMP') THEN CASE
      WHEN src.loaded_at ~ ':.*[+-]' THEN CAST(REGEXP_REPLACE(OVERLAY(REGEXP_REPLACE(src.loaded_at, '[^-+:.0-9]', '', 'g') PLACING ' ' FROM 11 FOR 0), '([.][0-9]{6})[0-9]+', '\1') AS TIMESTAMPTZ) AT TIME ZONE 'UTC'
      ELSE CAST(REGEXP_REPLACE(OVERLAY(REGEXP_REPLACE(src.loaded_at, '[^-+:.0-9]', '', 'g') PLACING ' ' FROM 11 FOR 0), '([.][0-9]{6})[0-9]+', '\1') AS TIMESTAMP)
    END
  END AS _ingested_at
  FROM (
    SELECT
      src.loaded_at
    FROM bronze.events AS src
    OFFSET 0
  ) AS src
  OFFSET 0
), both_sides AS (
  -- The rows of an hour cancel out if the ledger holds what the source holds.
  SELECT
    _source, _ingested_at,
    HASHTEXTEXTENDED(CAST(ROW(_ingested_at, _load_id, _source_row_id) AS TEXT), 0) AS row_hash,
    CASE WHEN _quality_departed THEN 0 ELSE 1 END AS weight,
    NOT COALESCE(_quality_departed, FALSE)
    AND (_quality_compared IS DISTINCT FROM '3e25d3c0e713688385746875ad1521a9') AS is_stale,
    CASE WHEN _ingested_at <= (CURRENT_TIMESTAMP AT TIME ZONE 'UTC') THEN _ingested_at END AS past_time
  FROM silver.event__ledger AS ledger
  WHERE _quality_outcome NOT IN ('replaced', 'dropped')
  UNION ALL
  SELECT 'events',
    _ingested_at,
    HASHTEXTEXTENDED(CAST(ROW(_ingested_at, CAST(NULL AS TEXT), CAST(NULL AS TEXT)) AS TEXT), 0),
    -1,
    FALSE,
    NULL
  FROM landed_extracted
), hours AS (
  SELECT
    _source,
    DATE_TRUNC('HOUR', _ingested_at) AS _quality_hour,
    SUM(weight) <> 0
    OR SUM(CASE WHEN weight > 0 THEN row_hash WHEN weight < 0 THEN -row_hash END) <> 0
    OR BOOL_OR(is_stale) AS differs,
    MAX(MAX(past_time)) OVER (PARTITION BY _source) AS newest
  FROM both_sides
  WHERE _ingested_at IS NOT NULL
  GROUP BY _source, DATE_TRUNC('HOUR', _ingested_at)
), unread AS (
  SELECT _source AS _quality_source, _quality_hour
  FROM hours
  WHERE differs
    OR _quality_hour >= DATE_TRUNC('HOUR', (newest - INTERVAL '3' DAY))
    OR FALSE
    OR EXISTS (SELECT 1 FROM last_build WHERE NOT has_ledger)
), horizon AS (
  SELECT COALESCE(MIN(_quality_hour), CAST('9999-12-31 00:00:00' AS TIMESTAMP)) AS since
  FROM unread
  WHERE _quality_source = 'events'
), arrivals AS (
  SELECT src.amount, src.id, src.kind, src.loaded_at
  FROM bronze.events AS src
  WHERE loaded_at IS NOT NULL
  UNION ALL
  SELECT src.amount, src.id, src.kind, src.loaded_at
  FROM bronze.events AS src
  WHERE loaded_at IS NULL
), extracted AS (
  SELECT
    CASE
      WHEN src.loaded_at ~ '^[0-9]{4}-[0-9]{2}-[0-9]{2}([T ]([01][0-9]|2[0-3]):[0-5][0-9](:[0-5][0-9]([.][0-9]+)?)?(Z|[+-](0[0-9]|1[0-4])(:?[0-5][0-9])?)?)?$'
        AND PG_INPUT_IS_VALID(src.loaded_at, 'TIMESTAMP') THEN CASE
        WHEN src.loaded_at ~ ':.*[+-]' THEN CAST(REGEXP_REPLACE(src.loaded_at, '([.][0-9]{6})[0-9]+', '\1') AS TIMESTAMPTZ) AT TIME ZONE 'UTC'
        ELSE CAST(REGEXP_REPLACE(src.loaded_at, '([.][0-9]{6})[0-9]+', '\1') AS TIMESTAMP)
      END
      WHEN src.loaded_at ~ '^[ \t-\r\x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]*[0-9]{4}-[0-9]{2}-[0-9]{2}(([Tt]|[ \t-\r\x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000])([01][0-9]|2[0-3]):[0-5][0-9](:[0-5][0-9]([.][0-9]+)?)?([ \t-\r\x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]?([Zz]|UTC|utc|GMT|gmt|[+-](0[0-9]|1[0-4])(:?[0-5][0-9])?))?)?[ \t-\r\x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]*$'
        AND PG_INPUT_IS_VALID(OVERLAY(REGEXP_REPLACE(src.loaded_at, '[^-+:.0-9]', '', 'g') PLACING ' ' FROM 11 FOR 0), 'TIMESTAMP') THEN CASE
        WHEN src.loaded_at ~ ':.*[+-]' THEN CAST(REGEXP_REPLACE(OVERLAY(REGEXP_REPLACE(src.loaded_at, '[^-+:.0-9]', '', 'g') PLACING ' ' FROM 11 FOR 0), '([.][0-9]{6})[0-9]+', '\1') AS TIMESTAMPTZ) AT TIME ZONE 'UTC'
        ELSE CAST(REGEXP_REPLACE(OVERLAY(REGEXP_REPLACE(src.loaded_at, '[^-+:.0-9]', '', 'g') PLACING ' ' FROM 11 FOR 0), '([.][0-9]{6})[0-9]+', '\1') AS TIMESTAMP)
      END
    END AS _ingested_at,
    src.id AS _id,
    src.kind AS kind,
    src.amount AS _amount,
    src.loaded_at AS _loaded_at
  FROM (
    SELECT
      src.id, src.amount, src.loaded_at, src.kind
    FROM arrivals AS src
    OFFSET 0
  ) AS src
  OFFSET 0
), recent AS (
  SELECT *,
    CAST(CASE WHEN _id ~ '^[ \t-\r\x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]*[+-]?[0-9]+([.]0*)?[ \t-\r\x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]*$' THEN CASE
      WHEN PG_INPUT_IS_VALID(SPLIT_PART(_id, '.', 1), 'BIGINT') THEN SPLIT_PART(_id, '.', 1)
      WHEN PG_INPUT_IS_VALID(SPLIT_PART(REGEXP_REPLACE(_id, '[^!-~]', '', 'g'), '.', 1), 'BIGINT') THEN SPLIT_PART(REGEXP_REPLACE(_id, '[^!-~]', '', 'g'), '.', 1)
    END END AS BIGINT) AS id,
    CAST(CASE WHEN _amount ~ '^[ \t-\r\x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]*[+-]?([0-9]+([.][0-9]*)?|[.][0-9]+)([eE][+-]?[0-9]{1,3})?[ \t-\r\x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]*$' THEN CASE
      WHEN PG_INPUT_IS_VALID(_amount, 'DECIMAL(12,2)') THEN _amount
      WHEN PG_INPUT_IS_VALID(REGEXP_REPLACE(_amount, '[^!-~]', '', 'g'), 'DECIMAL(12,2)') THEN REGEXP_REPLACE(_amount, '[^!-~]', '', 'g')
    END END AS DECIMAL(12,2)) AS amount
  FROM extracted
  WHERE _ingested_at IS NULL
    OR DATE_TRUNC('HOUR', _ingested_at) IN (SELECT _quality_hour FROM unread WHERE _quality_source = 'events')
  OFFSET 0
), tested AS (
  SELECT *,
    MD5(COALESCE(CAST(LENGTH(_amount) AS VARCHAR) || ':' || _amount, '-')
      || COALESCE(CAST(LENGTH(_id) AS VARCHAR) || ':' || _id, '-')
      || COALESCE(CAST(LENGTH(kind) AS VARCHAR) || ':' || kind, '-')
      || COALESCE(CAST(LENGTH(_loaded_at) AS VARCHAR) || ':' || _loaded_at, '-')) AS _quality_hash
  FROM recent
), judged AS (
  SELECT
    id, kind, amount,
    CAST(NULL AS TEXT) AS _load_id,
    _ingested_at,
    CAST(NULL AS TEXT) AS _source_row_id, CAST('events' AS TEXT) AS _source,
    _quality_hash || '-' || CAST(ROW_NUMBER() OVER (PARTITION BY _quality_hash) AS TEXT) AS _quality_row,
    CAST(0 AS BIGINT) AS _quality_position, FALSE AS _quality_ignored,
    CAST(NULL AS TEXT) AS _quality_own_failed,
    NULLIF(CONCAT_WS(',',
      CASE WHEN _ingested_at IS NULL THEN '_ingested_at_not_null' END,
      CASE WHEN (amount IS NULL AND _amount ~ '[^ \t-\r\x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]') THEN 'amount_coercible' END,
      CASE WHEN (id IS NULL AND _id ~ '[^ \t-\r\x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]') THEN 'id_coercible' END,
      CASE WHEN id IS NULL THEN 'id_not_null' END
    ), '') AS _quality_own_blocking,
    FALSE AS _quality_refused, CAST(NULL AS TEXT) AS _quality_repairs,
    CAST(NULL AS JSONB) AS _quality_raw,
    (CURRENT_TIMESTAMP AT TIME ZONE 'UTC') AS _quality_seen_at
  FROM tested
), totals AS (
  SELECT
    COALESCE(MAX(_quality_delivery), 0) + 1 AS next_delivery,
    GREATEST(
      COALESCE(MAX(_quality_progress), CAST('0001-01-01 00:00:00' AS TIMESTAMP)),
      (SELECT MAX(_ingested_at) FROM silver.event AS published)
    ) AS progress,
    COUNT(CASE WHEN _quality_outcome = 'kept' THEN 1 END) AS kept,
    COUNT(CASE WHEN _quality_keyed <> '955468d99f321899' AND NOT _quality_departed THEN 1 END) = 0 AS has_same_keys
  FROM silver.event__ledger AS ledger
), touched AS (
  SELECT id, _quality_row FROM judged
  UNION ALL
  SELECT id, _quality_row
  FROM silver.event__ledger AS ledger
  LEFT JOIN unread
    ON _quality_source = _source AND _quality_hour = DATE_TRUNC('HOUR', _ingested_at)
  WHERE _quality_hour IS NOT NULL OR _ingested_at IS NULL OR _quality_ranking <> '85746875ad1521a9'
), rivals AS (
  -- Only stored rows that share a key with a row in an unread hour can change.
  SELECT
    _source AS _quality_rival_source,
    _quality_row AS _quality_rival_row,
    _quality_progress AS _quality_rival_progress
  FROM silver.event__ledger AS ledger
  WHERE id IN (SELECT id FROM touched)
  UNION ALL
  SELECT _source, _quality_row, _quality_progress
  FROM silver.event__ledger AS ledger
  WHERE id IS NULL AND _quality_row IN (SELECT _quality_row FROM touched WHERE id IS NULL)
), reach AS (
  SELECT COALESCE(MIN(_quality_rival_progress), CAST('9999-12-31 00:00:00' AS TIMESTAMP)) AS since
  FROM rivals
), candidates AS (
  -- The hashes stand for the current specs. A stored row may have older ones.
  SELECT *,
    '3e25d3c0e7136883' AS _quality_spec, '85746875ad1521a9' AS _quality_ranking,
    'f113e4df745f375a' AS _quality_paths, '955468d99f321899' AS _quality_keyed,
    '3e25d3c0e713688385746875ad1521a9' AS _quality_compared,
    CAST(NULL AS BIGINT) AS _quality_earlier_delivery, CAST(NULL AS TEXT) AS _quality_was,
    TRUE AS _quality_is_read, FALSE AS _quality_is_gone, FALSE AS _quality_departed
  FROM judged
  UNION ALL
  SELECT
    id, kind, amount, _load_id, _ingested_at, _source_row_id, _source, _quality_row,
    _quality_position, _quality_ignored, _quality_own_failed, _quality_own_blocking,
    _quality_refused, _quality_repairs, _quality_raw, _quality_seen_at, _quality_spec,
    _quality_ranking, _quality_paths, _quality_keyed, _quality_compared,
    _quality_delivery AS _quality_earlier_delivery,
    _quality_outcome AS _quality_was,
    FALSE AS _quality_is_read,
    COALESCE(_quality_departed, FALSE) OR _quality_hour IS NOT NULL OR _ingested_at IS NULL AS _quality_is_gone,
    COALESCE(_quality_departed, FALSE) AS _quality_departed
  FROM silver.event__ledger AS ledger
  JOIN rivals ON _quality_rival_source = _source AND _quality_rival_row = _quality_row
  LEFT JOIN unread
    ON _quality_source = _source AND _quality_hour = DATE_TRUNC('HOUR', _ingested_at)
  WHERE _quality_outcome NOT IN ('replaced', 'dropped')
    AND _quality_progress >= (SELECT since FROM reach)
), matched AS (
  -- A row read again finds its stored self. A new one counts 1, one just gone -1.
  SELECT *,
    MAX(_quality_was) OVER same_row AS _quality_earlier_was,
    COUNT(*) OVER same_row > 1 AS _quality_is_found,
    COALESCE(MAX(_quality_earlier_delivery) OVER same_row, (SELECT next_delivery FROM totals)) AS _quality_delivery,
    GREATEST(_ingested_at, (SELECT progress FROM totals)) AS _quality_progress,
    CASE
      WHEN MAX(_quality_was) OVER same_row IS NULL THEN 1
      WHEN _quality_is_gone AND NOT _quality_departed THEN -1
    END AS _quality_change
  FROM candidates
  WINDOW same_row AS (PARTITION BY _source, _quality_row)
), classified AS (
  -- A row that is gone stays, unless a new row is a later state of it.
  SELECT *,
    CASE
      WHEN NOT _quality_is_gone AND _quality_was IN ('expired', 'excluded') THEN _quality_was
      WHEN NOT _quality_is_gone THEN 'contending'
      WHEN id IS NOT NULL AND MAX(_quality_change) OVER (PARTITION BY id, _ingested_at) > 0
      THEN 'replaced'
      WHEN _quality_change < 0
        AND (_quality_paths IS DISTINCT FROM 'f113e4df745f375a')
        AND (id IS NULL OR _quality_keyed <> '955468d99f321899' OR _quality_ranking <> '85746875ad1521a9')
        AND SUM(_quality_change) OVER (
          PARTITION BY _source, _ingested_at, CASE WHEN _ingested_at IS NULL OR (SELECT has_same_keys FROM totals) THEN id END
        ) >= 0
      THEN 'replaced'
      WHEN _quality_change < 0
        AND _ingested_at IS NOT NULL
        AND (_ingested_at > _quality_seen_at OR _quality_paths <> 'f113e4df745f375a')
        AND SUM(_quality_change) OVER (PARTITION BY _source, id) >= 0
      THEN 'replaced'
      WHEN FALSE OR EXISTS (SELECT 1 FROM last_build WHERE NOT has_ledger) THEN 'dropped'
      WHEN id IS NULL AND NOT (_quality_refused OR _quality_was IN ('expired', 'excluded'))
      THEN 'dropped'
      WHEN _quality_change < 0
        AND _source_row_id IS NULL
        AND _quality_keyed <> '955468d99f321899'
        AND (_quality_paths IS DISTINCT FROM 'f113e4df745f375a')
      THEN 'dropped'
      WHEN _quality_was IN ('expired', 'excluded') THEN _quality_was
      ELSE 'contending'
    END AS _quality_standing
  FROM matched
  WHERE _quality_is_read OR NOT _quality_is_found
), ordered AS (
  SELECT *,
    RANK() OVER (
      PARTITION BY id, _quality_standing IN ('replaced', 'dropped')
      ORDER BY _quality_refused, _ingested_at DESC NULLS LAST, _quality_delivery DESC NULLS LAST
    ) AS _quality_recency
  FROM classified
), settled AS (
  SELECT *,
    CASE
      WHEN _quality_standing <> 'contending' THEN _quality_standing
      WHEN id IS NOT NULL AND _quality_is_gone AND _quality_recency > 1 THEN 'deduped'
      WHEN id IS NOT NULL
        AND _quality_recency > MIN(_quality_recency) OVER (PARTITION BY id, _quality_standing)
      THEN 'deduped'
      WHEN _quality_refused THEN 'quarantined'
      ELSE 'kept'
    END AS _quality_outcome,
    _quality_own_failed AS _quality_failed,
    _quality_own_blocking AS _quality_blocking
  FROM ordered
), breaches AS (
  SELECT 'stored_rows' AS rule_name,
    'such as ' || MIN('id=' || COALESCE(CAST(id AS TEXT), 'NULL'))
      || '; no source row stands for them, so only the warehouse holds them'
      || '; to allow it once, set BLOOMERY_ALLOW_LOSS=event' AS offender,
    COUNT(*) AS row_count
  FROM settled
  LEFT JOIN (
    SELECT DISTINCT
      gone._source AS _quality_succeeded_source,
      gone._quality_row AS _quality_succeeded_row
    FROM settled AS gone
    JOIN settled AS partner ON partner._source = gone._source AND partner.id = gone.id
    WHERE gone._quality_outcome = 'dropped'
      AND partner._quality_change > 0
      AND NOT COALESCE(partner._ingested_at < gone._ingested_at, gone._ingested_at IS NOT NULL)
  ) AS succeeded
    ON succeeded._quality_succeeded_source = settled._source
    AND succeeded._quality_succeeded_row = settled._quality_row
  WHERE NOT FALSE
    AND _quality_outcome = 'dropped'
    AND _quality_was = 'kept'
    AND _quality_succeeded_row IS NULL
    AND NOT EXISTS (SELECT 1 FROM last_build WHERE NOT has_ledger)
  HAVING COUNT(*) > 0
  UNION ALL
  SELECT 'max_loss',
    'it has ' || CAST(rows_before AS TEXT) || ' and would have ' || CAST(rows_after AS TEXT)
      || ': look for a source that is short, or rows that are newly rejected or excluded'
      || '; to allow it once, set BLOOMERY_ALLOW_LOSS=event',
    rows_before - rows_after
  FROM (
    SELECT
      COUNT(*) AS rows_before,
      (SELECT kept FROM totals) + (
        SELECT COUNT(CASE WHEN _quality_outcome = 'kept' THEN 1 END) - COUNT(CASE WHEN _quality_earlier_was = 'kept' THEN 1 END)
        FROM settled
      ) AS rows_after,
      EXISTS (SELECT 1 FROM last_build WHERE spec_stamp <> 'ebf6cabeea3b3d32') AS is_edited
    FROM silver.event AS published
    WHERE valid_to IS NULL
  ) AS counts
  WHERE NOT (FALSE OR FALSE)
    AND rows_before > rows_after
    AND (rows_after = 0 OR (rows_before >= 100 AND rows_after * 2 < rows_before AND NOT is_edited))
  UNION ALL
  SELECT _quality_rule, 'id=' || COALESCE(CAST(id AS TEXT), 'NULL'), 1
  FROM settled AS judged_row
  CROSS JOIN UNNEST(STRING_TO_ARRAY(judged_row._quality_blocking, ',')) AS broken(_quality_rule)
  WHERE _quality_blocking IS NOT NULL
    AND (_quality_rule IN ('_ingested_at_not_null') OR _quality_outcome IN ('kept', 'quarantined'))
  UNION ALL
  SELECT 'key_unique', 'id=' || CAST(id AS TEXT), COUNT(*)
  FROM settled
  WHERE _quality_outcome = 'kept' AND id IS NOT NULL
  GROUP BY id
  HAVING COUNT(*) > 1 AND (
    SELECT COUNT(DISTINCT _hash) < COUNT(*)
    FROM (
      SELECT HASH_RECORD_EXTENDED(ROW(_keys.*), 0) AS _hash
      FROM (SELECT id FROM settled WHERE _quality_outcome = 'kept' AND id IS NOT NULL) AS _keys OFFSET 0
    ) AS _hashes
  )
), findings AS (
  SELECT rule_name || ' fails on ' || CAST(SUM(row_count) AS TEXT) || ' row(s)'
    || ' ('
      || ARRAY_TO_STRING(ARRAY(
        SELECT DISTINCT (offender COLLATE "C")
        FROM breaches AS others
        WHERE others.rule_name = breaches.rule_name
        ORDER BY (offender COLLATE "C")
        LIMIT 3
      ), '; ')
      || ')' AS finding
  FROM breaches
  GROUP BY rule_name
), gate AS (
  SELECT CAST('entity ''event'' is not published: '
    || STRING_AGG(finding, '; ' ORDER BY (finding COLLATE "C")) AS BOOLEAN) AS is_blocked
  FROM findings
  HAVING COUNT(*) > 0
), changed AS (
  -- The second branch gives no row. It makes the engine run the gate.
  SELECT * FROM settled
  WHERE _quality_is_read
    OR _quality_outcome <> _quality_was
    OR _quality_is_gone <> _quality_departed
    OR _quality_ranking <> '85746875ad1521a9'
  UNION ALL
  SELECT settled.* FROM gate LEFT JOIN settled ON FALSE WHERE gate.is_blocked
)
SELECT
  id, kind, amount, _load_id, _ingested_at, _source_row_id, _source, _quality_row,
  _quality_position, _quality_ignored, _quality_own_failed, _quality_own_blocking,
  _quality_refused, _quality_repairs, _quality_raw, _quality_outcome, _quality_failed,
  _quality_blocking, _quality_delivery, _quality_seen_at, _quality_progress, _quality_spec,
  CAST('85746875ad1521a9' AS TEXT) AS _quality_ranking,
  _quality_paths, _quality_keyed, _quality_compared,
  _quality_is_gone AS _quality_departed
FROM changed;

-- after silver.event__ledger
DELETE FROM silver.event__ledger
WHERE _quality_outcome IN ('replaced', 'dropped');

-- before silver.event
WITH last_build AS (
  SELECT * FROM silver.event__built AS receipt
), breaches AS (
  SELECT 'stored_rows' AS rule_name,
    'only the warehouse holds them, and the new materialization or history drops them'
      || '; to allow it once, set BLOOMERY_ALLOW_LOSS=event' AS offender,
    SUM(lost) AS row_count
  FROM (
    SELECT GREATEST(SUM(_quality_surplus), SUM(_quality_ended)) AS lost
    FROM (
      SELECT
        id,
        1 AS _quality_surplus,
        CASE
          WHEN EXISTS (SELECT 1 FROM last_build WHERE keeps IN ('observed versions'))
            AND valid_to IS NOT NULL
          THEN 1
          ELSE 0
        END AS _quality_ended
      FROM silver.event AS published
      UNION ALL
      SELECT
        CAST(id AS TEXT) AS id,
        -1 AS _quality_surplus, 0 AS _quality_ended
      FROM silver.event__ledger
      WHERE NOT (_quality_outcome IN ('replaced', 'dropped') OR COALESCE(_quality_departed, FALSE))
        OR _quality_outcome = 'kept'
    ) AS both_sides
    WHERE EXISTS (SELECT 1 FROM last_build WHERE keeps IN ('observed versions', 'dated versions'))
    GROUP BY id
  ) AS by_key
  WHERE NOT FALSE
  HAVING SUM(lost) > 0
), findings AS (
  SELECT rule_name || ' fails on ' || CAST(SUM(row_count) AS TEXT) || ' row(s)'
    || ' ('
      || ARRAY_TO_STRING(ARRAY(
        SELECT DISTINCT (offender COLLATE "C")
        FROM breaches AS others
        WHERE others.rule_name = breaches.rule_name
        ORDER BY (offender COLLATE "C")
        LIMIT 3
      ), '; ')
      || ')' AS finding
  FROM breaches
  GROUP BY rule_name
)
SELECT CAST('entity ''event'' is not published: '
  || STRING_AGG(finding, '; ' ORDER BY (finding COLLATE "C")) AS BOOLEAN) AS is_blocked
FROM findings
HAVING COUNT(*) > 0;

-- silver.event
WITH horizon AS (
  SELECT COALESCE(MAX(_ingested_at), CAST('0001-01-01 00:00:00' AS TIMESTAMP)) AS since
  FROM silver.event
)
SELECT
  id, kind, amount, _ingested_at,
  COALESCE(
    CASE WHEN STRING_TO_ARRAY(_quality_failed, ',') IS NOT NULL THEN ARRAY(SELECT _name FROM UNNEST(STRING_TO_ARRAY(_quality_failed, ',')) AS _names(_name) ORDER BY _name COLLATE "C") END,
    ARRAY_REMOVE(CAST(ARRAY[] AS TEXT[]), NULL)
  ) AS _quality_flags,
  _quality_failed IS NULL AS _quality_ok
FROM silver.event__ledger
WHERE _quality_outcome = 'kept' AND _quality_progress >= (SELECT since FROM horizon);

-- after silver.event
DELETE FROM silver.event
WHERE id IN (
  SELECT existing.id
  FROM silver.event AS existing
  LEFT JOIN (SELECT id FROM silver.event__ledger WHERE _quality_outcome = 'kept') AS wanted
    ON wanted.id = existing.id
  WHERE wanted.id IS NULL
);

-- check event__key_unique
SELECT 'key_unique' AS rule_name,
  'id=' || CAST(id AS TEXT) AS offender,
  COUNT(*) AS row_count
FROM silver.event
WHERE id IS NOT NULL
GROUP BY id
HAVING COUNT(*) > 1 AND (
  SELECT COUNT(DISTINCT _hash) < COUNT(*)
  FROM (
    SELECT HASH_RECORD_EXTENDED(ROW(_keys.*), 0) AS _hash
    FROM (SELECT id FROM silver.event WHERE id IS NOT NULL) AS _keys OFFSET 0
  ) AS _hashes
);

-- check event__all_ingestion
SELECT
  _quality_blocking AS rule_name,
  'id=' || COALESCE(CAST(id AS TEXT), 'NULL') AS offender,
  1 AS row_count
FROM silver.event__ledger
WHERE _quality_blocking IS NOT NULL
  AND _quality_outcome = 'kept'
  AND STRPOS(',' || _quality_blocking || ',', ',_ingested_at_not_null,') > 0;

-- check event__all_coercible
SELECT
  _quality_blocking AS rule_name,
  'id=' || COALESCE(CAST(id AS TEXT), 'NULL') AS offender,
  1 AS row_count
FROM silver.event__ledger
WHERE _quality_blocking IS NOT NULL
  AND _quality_outcome = 'kept'
  AND (
    STRPOS(',' || _quality_blocking || ',', ',amount_coercible,') > 0
    OR STRPOS(',' || _quality_blocking || ',', ',id_coercible,') > 0
  );

-- check event__all_not_null
SELECT
  _quality_blocking AS rule_name,
  'id=' || COALESCE(CAST(id AS TEXT), 'NULL') AS offender,
  1 AS row_count
FROM silver.event__ledger
WHERE _quality_blocking IS NOT NULL
  AND _quality_outcome = 'kept'
  AND STRPOS(',' || _quality_blocking || ',', ',id_not_null,') > 0;

-- gold.mart_data_quality
WITH counted AS (
  SELECT
    entity, mapping, rule, disposition, rows_evaluated, rows_failed, rows_quarantined,
    rows_deduped, rows_excluded
  FROM (
    WITH outcomes AS (
      SELECT
        CAST('event' AS TEXT) AS judged,
        CAST('events' AS TEXT) || '->event' AS read_by,
        _quality_outcome,
        NULLIF(CONCAT_WS(',', _quality_failed, _quality_repairs), '') AS broken,
        COUNT(*) AS row_count
      FROM silver.event__ledger
      GROUP BY _quality_outcome, _quality_failed, _quality_repairs
    )
    SELECT
      CAST(entity AS TEXT) AS entity,
      CAST(mapping AS TEXT) AS mapping,
      CAST(rule AS TEXT) AS rule,
      CAST(disposition AS TEXT) AS disposition,
      CAST(COALESCE(
        SUM(
          CASE
            WHEN rule = '(entity)' AND _quality_outcome IN ('kept', 'quarantined', 'expired')
            THEN row_count
          END
        ),
        0
      ) AS BIGINT) AS rows_evaluated,
      CAST(COALESCE(
        SUM(
          CASE
            WHEN mapping = read_by
              AND STRPOS(',' || broken || ',', ',' || rule || ',') > 0
              AND _quality_outcome IN ('kept', 'quarantined', 'expired')
            THEN row_count
          END
        ),
        0
      ) AS BIGINT) AS rows_failed,
      CAST(COALESCE(
        SUM(
          CASE
            WHEN rule = '(entity)' AND _quality_outcome IN ('quarantined', 'expired') THEN row_count
          END
        ),
        0
      ) AS BIGINT) AS rows_quarantined,
      CAST(COALESCE(SUM(CASE WHEN rule = '(entity)' AND _quality_outcome = 'deduped' THEN row_count END), 0) AS BIGINT) AS rows_deduped,
      CAST(COALESCE(SUM(CASE WHEN rule = '(entity)' AND _quality_outcome = 'excluded' THEN row_count END), 0) AS BIGINT) AS rows_excluded
    FROM (VALUES
      ('event', 'events->event', '(entity)', '(entity)'),
      ('event', 'events->event', '_ingested_at_not_null', 'fail'),
      ('event', 'events->event', 'amount_coercible', 'fail'),
      ('event', 'events->event', 'id_coercible', 'fail'),
      ('event', 'events->event', 'id_not_null', 'fail')) AS rules(entity, mapping, rule, disposition)
    LEFT JOIN outcomes ON rules.entity = outcomes.judged
    GROUP BY rules.entity, rules.mapping, rules.rule, rules.disposition
  ) AS entities
), dated AS (
  SELECT *,
    CAST(CASE WHEN FALSE THEN '(partial)' ELSE NULL END AS TEXT) AS run_id,
    CAST((CURRENT_TIMESTAMP AT TIME ZONE 'UTC') AS DATE) AS run_date
  FROM counted
)
SELECT
  entity, mapping, rule, disposition, rows_evaluated, rows_failed, rows_quarantined,
  rows_deduped, rows_excluded, run_id, run_date,
  run_date AS run_day,
  CAST(DATE_TRUNC('WEEK', CAST(run_date AS TIMESTAMP)) AS DATE) AS run_week,
  CAST(DATE_TRUNC('MONTH', CAST(run_date AS TIMESTAMP)) AS DATE) AS run_month,
  CAST(DATE_TRUNC('QUARTER', CAST(run_date AS TIMESTAMP)) AS DATE) AS run_quarter,
  CAST(DATE_TRUNC('YEAR', CAST(run_date AS TIMESTAMP)) AS DATE) AS run_year
FROM dated;

-- gold.mart_data_quality_history
SELECT
  entity, mapping, rule, disposition, rows_evaluated, rows_failed, rows_quarantined,
  rows_deduped, rows_excluded, run_id, run_date, run_day, run_week, run_month, run_quarter,
  run_year,
  CAST(CASE
    WHEN (CURRENT_TIMESTAMP AT TIME ZONE 'UTC') BETWEEN ((CURRENT_TIMESTAMP AT TIME ZONE 'UTC') - INTERVAL '12' HOUR) AND (CURRENT_TIMESTAMP AT TIME ZONE 'UTC')
    THEN (CURRENT_TIMESTAMP AT TIME ZONE 'UTC')
    ELSE (CURRENT_TIMESTAMP AT TIME ZONE 'UTC')
  END AS TIMESTAMP) AS built_at
FROM gold.mart_data_quality AS latest
WHERE run_id <> '(partial)'
  AND run_date >= CAST(((CURRENT_TIMESTAMP AT TIME ZONE 'UTC') - INTERVAL '400' DAY) AS DATE)
  AND NOT EXISTS (SELECT 1 FROM gold.mart_data_quality_history AS kept WHERE kept.run_id = latest.run_id);

-- after gold.mart_data_quality_history
DELETE FROM gold.mart_data_quality_history
WHERE built_at < ((CURRENT_TIMESTAMP AT TIME ZONE 'UTC') - INTERVAL '400' DAY);
