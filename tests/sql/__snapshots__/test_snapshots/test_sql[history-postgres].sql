-- silver.dated__ledger
WITH last_build AS (
  SELECT * FROM silver.dated__built AS receipt
), extracted AS (
  SELECT
    src.code AS code,
    CAST(CASE
      WHEN src.since ~ '^[0-9]{4}-[0-9]{2}-[0-9]{2}$' THEN CASE WHEN PG_INPUT_IS_VALID(src.since, 'DATE') THEN src.since END
      WHEN src.since ~ '^[ \t-\r\x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]*[0-9]{4}-[0-9]{2}-[0-9]{2}(([Tt]|[ \t-\r\x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000])([01][0-9]|2[0-3]):[0-5][0-9](:[0-5][0-9]([.][0-9]+)?)?([ \t-\r\x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]?([Zz]|UTC|utc|GMT|gmt|[+-](0[0-9]|1[0-4])(:?[0-5][0-9])?))?)?[ \t-\r\x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]*$'
      THEN CASE WHEN PG_INPUT_IS_VALID(LEFT(REGEXP_REPLACE(src.since, '[^-+:.0-9]', '', 'g'), 10), 'DATE') THEN LEFT(REGEXP_REPLACE(src.since, '[^-+:.0-9]', '', 'g'), 10) END
    END AS DATE) AS since, src.since AS _since,
    MD5(COALESCE(CAST(LENGTH(src.code) AS VARCHAR) || ':' || src.code, '-')
      || COALESCE(CAST(LENGTH(src.since) AS VARCHAR) || ':' || src.since, '-')) AS _quality_hash
  FROM (
    SELECT
      src.since, src.code
    FROM bronze.prices AS src
    OFFSET 0
  ) AS src
  OFFSET 0
), totals AS (
  SELECT
    COALESCE(MAX(_quality_delivery), 0) + 1 AS next_delivery,
    COALESCE(MAX(_quality_progress), CAST('0001-01-01 00:00:00' AS TIMESTAMP)) AS progress
  FROM silver.dated__ledger AS ledger
), candidates AS (
  -- The hashes stand for the current specs. A stored row may have older ones.
  SELECT
    code, since,
    CAST(NULL AS TEXT) AS _load_id, CAST(NULL AS TIMESTAMP) AS _ingested_at,
    CAST(NULL AS TEXT) AS _source_row_id, CAST('prices' AS TEXT) AS _source,
    _quality_hash || '-' || CAST(ROW_NUMBER() OVER (PARTITION BY _quality_hash) AS TEXT) AS _quality_row,
    CAST(0 AS BIGINT) AS _quality_position, FALSE AS _quality_excluded,
    FALSE AS _quality_ignored, CAST(NULL AS TEXT) AS _quality_own_failed,
    NULLIF(CONCAT_WS(',',
      CASE WHEN code IS NULL THEN 'code_not_null' END,
      CASE WHEN (since IS NULL AND _since ~ '[^ \t-\r\x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]') THEN 'since_coercible' END,
      CASE WHEN since IS NULL THEN 'since_not_null' END
    ), '') AS _quality_own_blocking,
    FALSE AS _quality_refused, CAST(NULL AS TEXT) AS _quality_repairs,
    CAST(NULL AS JSONB) AS _quality_raw,
    (CURRENT_TIMESTAMP AT TIME ZONE 'UTC') AS _quality_seen_at,
    '347d892137242e1c' AS _quality_spec, '2e67d0c07cac8ab6' AS _quality_ranking,
    'fb48195c99886db4' AS _quality_paths, '9d6de94cf9513dc6' AS _quality_keyed,
    '347d892137242e1c2e67d0c07cac8ab6' AS _quality_compared,
    CAST(NULL AS BIGINT) AS _quality_earlier_delivery, CAST(NULL AS TEXT) AS _quality_was,
    TRUE AS _quality_is_read, FALSE AS _quality_is_sought, FALSE AS _quality_departed,
    FALSE AS _quality_is_closed, FALSE AS _quality_closed
  FROM extracted
  UNION ALL
  SELECT
    code, since, _load_id, _ingested_at, _source_row_id, _source, _quality_row,
    _quality_position,
    _quality_outcome = 'excluded' AS _quality_excluded,
    _quality_ignored, _quality_own_failed, _quality_own_blocking, _quality_refused,
    _quality_repairs, _quality_raw, _quality_seen_at, _quality_spec, _quality_ranking,
    _quality_paths, _quality_keyed, _quality_compared,
    _quality_delivery AS _quality_earlier_delivery,
    _quality_outcome AS _quality_was,
    FALSE AS _quality_is_read, TRUE AS _quality_is_sought,
    COALESCE(_quality_departed, FALSE) AS _quality_departed,
    COALESCE(
      (
        _quality_closed
        OR (
          _quality_outcome = 'kept'
          AND since < MAX(
            CASE
              WHEN _quality_outcome = 'kept' OR (_quality_outcome = 'deduped' AND NOT _quality_refused)
              THEN since
            END
          ) OVER (PARTITION BY code)
        )
      )
      AND COALESCE(_quality_keyed = '9d6de94cf9513dc6', TRUE)
      AND NOT (FALSE AND FALSE)
      AND NOT EXISTS (SELECT 1 FROM last_build WHERE NOT has_ledger),
      FALSE
    ) AS _quality_is_closed,
    COALESCE(_quality_closed, FALSE) AS _quality_closed
  FROM silver.dated__ledger AS ledger
  WHERE _quality_outcome NOT IN ('replaced', 'dropped')
), described AS (
  SELECT *,
    COALESCE(CAST(LENGTH(code) AS VARCHAR) || ':' || code, '-')
      || COALESCE(CAST(LENGTH(CAST(since AS TEXT)) AS VARCHAR) || ':' || CAST(since AS TEXT), '-')
      || COALESCE(CAST(LENGTH(CAST(_quality_excluded AS TEXT)) AS VARCHAR) || ':' || CAST(_quality_excluded AS TEXT), '-') AS _quality_content
  FROM candidates
), frozen AS (
  SELECT *,
    COALESCE(
      (_quality_is_read OR (_quality_is_sought AND NOT _quality_departed))
      AND COUNT(CASE WHEN _quality_is_sought AND NOT _quality_departed AND _quality_is_closed THEN 1 END) OVER same_row > 0
      AND COUNT(CASE WHEN _quality_is_sought AND NOT _quality_departed THEN _quality_content END) OVER same_row = COUNT(CASE WHEN _quality_is_read THEN _quality_content END) OVER same_row
      AND (
        COUNT(
          CASE
            WHEN _quality_is_sought
              AND NOT _quality_departed
              AND _quality_is_closed
              AND NOT (_quality_spec = '347d892137242e1c')
            THEN 1
          END
        ) OVER same_row > 0
        OR (
          MIN(CASE WHEN _quality_is_sought AND NOT _quality_departed THEN _quality_content END) OVER same_row = MIN(CASE WHEN _quality_is_read THEN _quality_content END) OVER same_row
          AND MAX(CASE WHEN _quality_is_sought AND NOT _quality_departed THEN _quality_content END) OVER same_row = MAX(CASE WHEN _quality_is_read THEN _quality_content END) OVER same_row
        )
      ),
      FALSE
    ) AS _quality_is_frozen
  FROM described
  WINDOW same_row AS (PARTITION BY _source, code, since, _ingested_at, _source_row_id)
), numbered AS (
  SELECT *,
    ROW_NUMBER() OVER (
      PARTITION BY _source, _quality_row
      ORDER BY
        _quality_is_sought AND NOT _quality_is_frozen AND NOT _quality_is_closed,
        _quality_is_read,
        _ingested_at ASC NULLS FIRST,
        (_load_id COLLATE "C") ASC NULLS FIRST
    ) AS _quality_copy
  FROM frozen
  WHERE NOT (_quality_is_read AND _quality_is_frozen)
), identified AS (
  SELECT *,
    CASE
      WHEN _quality_is_read AND _quality_copy > 1
      THEN (
        _quality_row
        || '~'
        || COALESCE(CAST(_ingested_at AS TEXT), '')
        || '~'
        || CAST(_quality_copy AS TEXT)
      )
      ELSE _quality_row
    END AS _quality_identity
  FROM numbered
), matched AS (
  -- A row read again finds its stored self. A new one counts 1, one just gone -1.
  SELECT *,
    MAX(_quality_was) OVER same_row AS _quality_earlier_was,
    _quality_is_sought AND NOT _quality_is_frozen AS _quality_is_gone,
    COUNT(*) OVER same_row > 1 AS _quality_is_found,
    COALESCE(MAX(_quality_earlier_delivery) OVER same_row, (SELECT next_delivery FROM totals)) AS _quality_delivery,
    GREATEST(_ingested_at, (SELECT progress FROM totals)) AS _quality_progress,
    CASE
      WHEN MAX(_quality_was) OVER same_row IS NULL THEN 1
      WHEN _quality_is_sought AND NOT _quality_is_frozen AND NOT _quality_departed THEN -1
    END AS _quality_change
  FROM identified
  WINDOW same_row AS (PARTITION BY _source, _quality_identity)
), classified AS (
  -- A row that is gone stays, unless a new row is a later state of it.
  SELECT *,
    CASE
      WHEN NOT _quality_is_gone AND _quality_was = 'expired' THEN 'expired'
      WHEN NOT _quality_is_gone AND _quality_excluded THEN 'excluded'
      WHEN NOT _quality_is_gone THEN 'contending'
      WHEN NOT (
          _quality_is_closed
          OR (
            NOT _quality_refused
            AND COUNT(CASE WHEN NOT _quality_is_gone AND _quality_refused THEN 1 END) OVER (PARTITION BY _source, code, since) > 0
            AND NOT (COUNT(CASE WHEN NOT _quality_is_gone AND NOT _quality_refused THEN 1 END) OVER (PARTITION BY _source, code, since) > 0)
          )
        )
        AND (
          (
            code IS NOT NULL
            AND since IS NOT NULL
            AND MAX(_quality_change) OVER (PARTITION BY code, since, _ingested_at) > 0
          )
          OR (
            _quality_change < 0
            AND since IS NULL
            AND COUNT(CASE WHEN _quality_change > 0 THEN 1 END) OVER (PARTITION BY _source, code) > 0
          )
          OR (
            _quality_change < 0
            AND _ingested_at IS NOT NULL
            AND (_ingested_at > _quality_seen_at OR _quality_paths <> 'fb48195c99886db4')
            AND SUM(_quality_change) OVER (PARTITION BY _source, code, since) >= 0
          )
        )
      THEN 'replaced'
      WHEN EXISTS (SELECT 1 FROM last_build WHERE NOT has_ledger) THEN 'dropped'
      WHEN (code IS NULL OR since IS NULL)
        AND NOT (_quality_refused OR _quality_was = 'expired' OR _quality_excluded)
      THEN 'dropped'
      WHEN _quality_change < 0
        AND _source_row_id IS NULL
        AND _quality_keyed <> '9d6de94cf9513dc6'
        AND (_quality_paths IS DISTINCT FROM 'fb48195c99886db4')
      THEN 'dropped'
      WHEN _quality_was = 'expired' THEN 'expired'
      WHEN _quality_excluded THEN 'excluded'
      ELSE 'contending'
    END AS _quality_standing
  FROM matched
  WHERE _quality_is_read OR NOT _quality_is_found
), ordered AS (
  SELECT *,
    RANK() OVER (
      PARTITION BY (code COLLATE "C"), since, _quality_standing IN ('replaced', 'dropped')
      ORDER BY NOT _quality_is_closed, _quality_refused, _quality_delivery DESC NULLS LAST
    ) AS _quality_recency
  FROM classified
), routed AS (
  SELECT *,
    CASE
      WHEN _quality_standing <> 'contending' THEN _quality_standing
      WHEN code IS NOT NULL AND since IS NOT NULL AND _quality_is_gone AND _quality_recency > 1
      THEN 'deduped'
      WHEN code IS NOT NULL
        AND since IS NOT NULL
        AND _quality_recency > MIN(
          CASE
            WHEN (_quality_standing = 'contending' AND NOT _quality_refused) OR _quality_is_closed
            THEN _quality_recency
          END
        ) OVER (PARTITION BY (code COLLATE "C"), since, _quality_standing IN ('replaced', 'dropped'))
      THEN 'deduped'
      WHEN _quality_refused THEN 'quarantined'
      ELSE 'kept'
    END AS _quality_outcome,
    _quality_own_failed AS _quality_failed,
    _quality_own_blocking AS _quality_blocking
  FROM ordered
), settled AS (
  SELECT *,
    _quality_outcome = 'kept'
    AND since = MAX(
      CASE
        WHEN _quality_outcome = 'kept' OR (_quality_outcome = 'deduped' AND NOT _quality_refused)
        THEN since
      END
    ) OVER (PARTITION BY code) AS _quality_is_current
  FROM routed
), breaches AS (
  SELECT 'stored_rows' AS rule_name,
    'such as '
        || MIN('code=' || COALESCE(code, 'NULL') || ' since=' || COALESCE(CAST(since AS TEXT), 'NULL'))
      || '; no source row stands for them, so only the warehouse holds them'
      || '; to allow it once, set BLOOMERY_ALLOW_LOSS=dated' AS offender,
    COUNT(*) AS row_count
  FROM settled
  LEFT JOIN (
    SELECT DISTINCT
      gone._source AS _quality_succeeded_source,
      gone._quality_identity AS _quality_succeeded_row
    FROM settled AS gone
    JOIN settled AS partner
      ON partner._source = gone._source AND partner.code = gone.code AND partner.since = gone.since
    WHERE gone._quality_outcome = 'dropped'
      AND partner._quality_change > 0
      AND NOT COALESCE(partner._ingested_at < gone._ingested_at, gone._ingested_at IS NOT NULL)
  ) AS succeeded
    ON succeeded._quality_succeeded_source = settled._source
    AND succeeded._quality_succeeded_row = settled._quality_identity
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
      || '; to allow it once, set BLOOMERY_ALLOW_LOSS=dated',
    rows_before - rows_after
  FROM (
    SELECT
      COUNT(*) AS rows_before,
      (SELECT COUNT(*) FROM settled WHERE _quality_is_current) AS rows_after
    FROM silver.dated AS published
    WHERE valid_to IS NULL
  ) AS counts
  WHERE NOT (FALSE OR FALSE)
    AND rows_before > rows_after
    AND (rows_after = 0 OR (rows_before >= 100 AND rows_after * 2 < rows_before))
  UNION ALL
  SELECT
    _quality_rule,
    'code=' || COALESCE(code, 'NULL') || ' since=' || COALESCE(CAST(since AS TEXT), 'NULL'),
    1
  FROM settled AS judged_row
  CROSS JOIN UNNEST(STRING_TO_ARRAY(judged_row._quality_blocking, ',')) AS broken(_quality_rule)
  WHERE _quality_blocking IS NOT NULL
    AND (
      (_quality_outcome = 'deduped' AND _quality_rule IN ('since_coercible'))
      OR _quality_outcome IN ('kept', 'quarantined')
    )
  UNION ALL
  SELECT 'key_unique',
    'code=' || code || ' since=' || COALESCE(CAST(since AS TEXT), 'NULL'),
    COUNT(*)
  FROM settled
  WHERE _quality_outcome = 'kept' AND code IS NOT NULL AND since IS NOT NULL
  GROUP BY code, since
  HAVING COUNT(*) > 1 AND (
    SELECT COUNT(DISTINCT _hash) < COUNT(*)
    FROM (
      SELECT HASH_RECORD_EXTENDED(ROW(_keys.*), 0) AS _hash
      FROM (
        SELECT code, since
        FROM settled
        WHERE _quality_outcome = 'kept' AND code IS NOT NULL AND since IS NOT NULL
      ) AS _keys OFFSET 0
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
  SELECT CAST('entity ''dated'' is not published: '
    || STRING_AGG(finding, '; ' ORDER BY (finding COLLATE "C")) AS BOOLEAN) AS is_blocked
  FROM findings
  HAVING COUNT(*) > 0
), changed AS (
  -- The second branch gives no row. It makes the engine run the gate.
  SELECT * FROM settled
  WHERE _quality_is_read
    OR _quality_outcome <> _quality_was
    OR _quality_is_gone <> _quality_departed
    OR _quality_ranking <> '2e67d0c07cac8ab6'
    OR FALSE
    OR _quality_is_closed <> _quality_closed
    OR (
      _quality_is_frozen
      AND (_quality_compared IS DISTINCT FROM '347d892137242e1c2e67d0c07cac8ab6')
    )
  UNION ALL
  SELECT settled.* FROM gate LEFT JOIN settled ON FALSE WHERE gate.is_blocked
)
SELECT
  code, since, _load_id, _ingested_at, _source_row_id, _source,
  _quality_identity AS _quality_row,
  _quality_position, _quality_ignored, _quality_own_failed, _quality_own_blocking,
  _quality_refused, _quality_repairs, _quality_raw, _quality_outcome, _quality_failed,
  _quality_blocking, _quality_delivery, _quality_seen_at, _quality_progress,
  CASE WHEN FALSE THEN '347d892137242e1c' ELSE _quality_spec END AS _quality_spec,
  CAST('2e67d0c07cac8ab6' AS TEXT) AS _quality_ranking,
  _quality_paths, _quality_keyed,
  CASE
    WHEN _quality_is_frozen THEN '347d892137242e1c2e67d0c07cac8ab6'
    ELSE _quality_compared
  END AS _quality_compared,
  _quality_is_gone AS _quality_departed,
  _quality_is_closed AS _quality_closed
FROM changed;

-- after silver.dated__ledger
DELETE FROM silver.dated__ledger
WHERE _quality_outcome IN ('replaced', 'dropped');

-- before silver.dated
WITH last_build AS (
  SELECT * FROM silver.dated__built AS receipt
), breaches AS (
  SELECT 'stored_rows' AS rule_name,
    'only the warehouse holds them, and the new materialization or history drops them'
      || '; to allow it once, set BLOOMERY_ALLOW_LOSS=dated' AS offender,
    SUM(lost) AS row_count
  FROM (
    SELECT GREATEST(SUM(_quality_surplus), SUM(_quality_ended)) AS lost
    FROM (
      SELECT
        code,
        1 AS _quality_surplus,
        CASE
          WHEN EXISTS (SELECT 1 FROM last_build WHERE keeps IN ('observed versions'))
            AND valid_to IS NOT NULL
          THEN 1
          ELSE 0
        END AS _quality_ended
      FROM silver.dated AS published
      UNION ALL
      SELECT
        CAST(code AS TEXT) AS code,
        -1 AS _quality_surplus, 0 AS _quality_ended
      FROM silver.dated__ledger
      WHERE NOT (_quality_outcome IN ('replaced', 'dropped') OR COALESCE(_quality_departed, FALSE))
        OR _quality_outcome = 'kept'
    ) AS both_sides
    WHERE EXISTS (SELECT 1 FROM last_build WHERE keeps IN ('observed versions'))
    GROUP BY code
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
SELECT CAST('entity ''dated'' is not published: '
  || STRING_AGG(finding, '; ' ORDER BY (finding COLLATE "C")) AS BOOLEAN) AS is_blocked
FROM findings
HAVING COUNT(*) > 0;

-- silver.dated
WITH changes AS (
  SELECT *,
    LEAD(CAST(since AS TIMESTAMP)) OVER (PARTITION BY code ORDER BY CAST(since AS TIMESTAMP)) AS _quality_next
  FROM silver.dated__ledger
  WHERE (_quality_outcome = 'kept' OR (_quality_outcome = 'deduped' AND NOT _quality_refused))
    AND since IS NOT NULL
), bounded AS (
  SELECT *,
    NULLIF(
      MAX(_quality_next) OVER (PARTITION BY code, CAST(since AS TIMESTAMP)),
      CAST(since AS TIMESTAMP)
    ) AS _quality_until
  FROM changes
)
SELECT
  code, since,
  COALESCE(
    CASE WHEN STRING_TO_ARRAY(_quality_failed, ',') IS NOT NULL THEN ARRAY(SELECT _name FROM UNNEST(STRING_TO_ARRAY(_quality_failed, ',')) AS _names(_name) ORDER BY _name COLLATE "C") END,
    ARRAY_REMOVE(CAST(ARRAY[] AS TEXT[]), NULL)
  ) AS _quality_flags,
  _quality_failed IS NULL AS _quality_ok,
  CAST(since AS TIMESTAMP) AS valid_from,
  _quality_until AS valid_to
FROM bounded
WHERE _quality_outcome = 'kept';

-- check dated__key_unique
SELECT 'key_unique' AS rule_name,
  'code=' || code AS offender,
  COUNT(*) AS row_count
FROM silver.dated
WHERE valid_to IS NULL AND code IS NOT NULL
GROUP BY code
HAVING COUNT(*) > 1 AND (
  SELECT COUNT(DISTINCT _hash) < COUNT(*)
  FROM (
    SELECT HASH_RECORD_EXTENDED(ROW(_keys.*), 0) AS _hash
    FROM (SELECT code FROM silver.dated WHERE valid_to IS NULL AND code IS NOT NULL) AS _keys OFFSET 0
  ) AS _hashes
);

-- check dated__all_not_null
SELECT
  _quality_blocking AS rule_name,
  'code=' || COALESCE(code, 'NULL') || ' since=' || COALESCE(CAST(since AS TEXT), 'NULL') AS offender,
  1 AS row_count
FROM silver.dated__ledger
WHERE _quality_blocking IS NOT NULL
  AND _quality_outcome = 'kept'
  AND (
    STRPOS(',' || _quality_blocking || ',', ',code_not_null,') > 0
    OR STRPOS(',' || _quality_blocking || ',', ',since_not_null,') > 0
  );

-- check dated__all_coercible
SELECT
  _quality_blocking AS rule_name,
  'code=' || COALESCE(code, 'NULL') || ' since=' || COALESCE(CAST(since AS TEXT), 'NULL') AS offender,
  1 AS row_count
FROM silver.dated__ledger
WHERE _quality_blocking IS NOT NULL
  AND _quality_outcome = 'kept'
  AND STRPOS(',' || _quality_blocking || ',', ',since_coercible,') > 0;

-- check dated__closed_version
SELECT 'closed_version' AS rule_name,
  'code=' || COALESCE(code, 'NULL') || ' since=' || COALESCE(CAST(since AS TEXT), 'NULL') AS offender,
  1 AS row_count
FROM (
  SELECT *,
    COALESCE(CAST(LENGTH(code) AS VARCHAR) || ':' || code, '-')
      || COALESCE(CAST(LENGTH(CAST(since AS TEXT)) AS VARCHAR) || ':' || CAST(since AS TEXT), '-') AS _quality_content,
    MAX(
      CASE
        WHEN _quality_outcome = 'kept'
          AND COALESCE(_quality_departed, FALSE)
          AND _quality_spec = '347d892137242e1c'
        THEN (
          COALESCE(CAST(LENGTH(code) AS VARCHAR) || ':' || code, '-')
          || COALESCE(CAST(LENGTH(CAST(since AS TEXT)) AS VARCHAR) || ':' || CAST(since AS TEXT), '-')
        )
      END
    ) OVER (PARTITION BY _source, code, since) AS held_as,
    MAX(
      CASE
        WHEN _quality_outcome = 'kept' OR (_quality_outcome = 'deduped' AND NOT _quality_refused)
        THEN since
      END
    ) OVER (PARTITION BY code) AS last_change
  FROM silver.dated__ledger
) AS versions
WHERE _quality_outcome = 'deduped'
  AND NOT (_quality_outcome IN ('replaced', 'dropped') OR COALESCE(_quality_departed, FALSE))
  AND since < last_change
  AND _quality_content <> held_as;

-- silver.observed__staged
WITH extracted AS (
  SELECT src.code AS code, src."name" AS "name"
  FROM (
    SELECT
      src.code, src."name"
    FROM bronze.plans AS src
    OFFSET 0
  ) AS src
  OFFSET 0
)
SELECT
  code, "name",
  CAST(CASE WHEN code IS NULL THEN 'code_not_null' END AS TEXT) AS _quality_blocking
FROM extracted;

-- before silver.observed__history
WITH last_build AS (
  SELECT * FROM silver.observed__built AS receipt
), breaches AS (
  SELECT 'key_unique' AS rule_name,
    'code=' || code AS offender,
    COUNT(*) AS row_count
  FROM silver.observed__staged
  WHERE code IS NOT NULL
  GROUP BY code
  HAVING COUNT(*) > 1 AND (
    SELECT COUNT(DISTINCT _hash) < COUNT(*)
    FROM (
      SELECT HASH_RECORD_EXTENDED(ROW(_keys.*), 0) AS _hash
      FROM (SELECT code FROM silver.observed__staged WHERE code IS NOT NULL) AS _keys OFFSET 0
    ) AS _hashes
  )
  UNION ALL
  SELECT _quality_rule, 'code=' || COALESCE(code, 'NULL'), 1
  FROM silver.observed__staged AS judged_row
  CROSS JOIN UNNEST(STRING_TO_ARRAY(judged_row._quality_blocking, ',')) AS broken(_quality_rule)
  WHERE _quality_blocking IS NOT NULL
  UNION ALL
  SELECT 'max_loss',
    'it has ' || CAST(rows_before AS TEXT) || ' and would have ' || CAST(rows_after AS TEXT)
      || ': look for a source that is short, or rows that are newly rejected or excluded'
      || '; to allow it once, set BLOOMERY_ALLOW_LOSS=observed',
    rows_before - rows_after
  FROM (
    SELECT
      COUNT(*) AS rows_before,
      (SELECT COUNT(*) FROM silver.observed__staged) + (
        SELECT COUNT(*)
        FROM silver.observed AS published
        WHERE valid_to IS NULL
          AND NOT EXISTS (
            SELECT 1
            FROM (SELECT CAST(code AS TEXT) AS code FROM silver.observed__staged) AS decided
            WHERE decided.code = published.code
          )
          AND NOT EXISTS (SELECT 1 FROM silver.observed__built AS receipt WHERE keeps <> 'observed versions')
      ) AS rows_after
    FROM silver.observed AS published
    WHERE valid_to IS NULL
  ) AS counts
  WHERE NOT (FALSE OR FALSE)
    AND rows_before > rows_after
    AND (rows_after = 0 OR (rows_before >= 100 AND rows_after * 2 < rows_before))
  UNION ALL
  SELECT 'stored_rows',
    'these closed versions have no value for the new key'
      || '; to allow it once, set BLOOMERY_ALLOW_LOSS=observed',
    COUNT(*)
  FROM silver.observed AS published
  WHERE NOT FALSE
    AND valid_to IS NOT NULL
    AND code IS NULL
    AND EXISTS (SELECT 1 FROM last_build WHERE keeps IN ('observed versions'))
  HAVING COUNT(*) > 0
  UNION ALL
  SELECT 'stored_rows',
    'only the warehouse holds them, and the new materialization or history drops them'
      || '; to allow it once, set BLOOMERY_ALLOW_LOSS=observed',
    SUM(lost)
  FROM (
    SELECT GREATEST(SUM(_quality_surplus), SUM(_quality_ended)) AS lost
    FROM (
      SELECT
        code,
        1 AS _quality_surplus,
        CASE
          WHEN EXISTS (SELECT 1 FROM last_build WHERE keeps IN ('observed versions'))
            AND valid_to IS NOT NULL
          THEN 1
          ELSE 0
        END AS _quality_ended
      FROM silver.observed AS published
      UNION ALL
      SELECT
        CAST(code AS TEXT) AS code,
        -1 AS _quality_surplus, 0 AS _quality_ended
      FROM silver.observed__staged
    ) AS both_sides
    WHERE EXISTS (SELECT 1 FROM last_build WHERE keeps IN ('dated versions', 'departed rows'))
    GROUP BY code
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
SELECT CAST('entity ''observed'' is not published: '
  || STRING_AGG(finding, '; ' ORDER BY (finding COLLATE "C")) AS BOOLEAN) AS is_blocked
FROM findings
HAVING COUNT(*) > 0;

-- silver.observed__history
WITH today AS (
  SELECT
    code, "name",
    ARRAY_REMOVE(CAST(ARRAY[] AS TEXT[]), NULL) AS _quality_flags,
    TRUE AS _quality_ok, FALSE AS _quality_withdrawn,
    CAST('172350d7b8aec364' AS TEXT) AS _quality_shape
  FROM silver.observed__staged
)
SELECT
  COALESCE(CAST(LENGTH(code) AS VARCHAR) || ':' || code, '-') AS _quality_key,
  code, "name", _quality_flags, _quality_ok, _quality_withdrawn, _quality_shape,
  NULLIF(CONCAT_WS(',',
    CASE WHEN _quality_flags IS NOT NULL THEN '_quality_flags' END,
    CASE WHEN _quality_ok IS NOT NULL THEN '_quality_ok' END,
    CASE WHEN code IS NOT NULL THEN 'code' END,
    CASE WHEN "name" IS NOT NULL THEN 'name' END
  ), '') AS _quality_present,
  MD5(COALESCE(CAST(LENGTH(code) AS VARCHAR) || ':' || code, '-')
    || COALESCE(CAST(LENGTH("name") AS VARCHAR) || ':' || "name", '-')
    || COALESCE(CAST(LENGTH(CAST(_quality_withdrawn AS TEXT)) AS VARCHAR) || ':' || CAST(_quality_withdrawn AS TEXT), '-')) AS _quality_digest
FROM today;

-- after silver.observed__history
DELETE FROM silver.observed__history
WHERE EXISTS (SELECT 1 FROM silver.observed__built AS receipt WHERE keeps <> 'observed versions')
  AND NOT (
    valid_to IS NULL
    AND (_quality_key, _quality_digest) IN (
      SELECT _quality_key, _quality_digest
      FROM (
        WITH today AS (
          SELECT
            code, "name",
            ARRAY_REMOVE(CAST(ARRAY[] AS TEXT[]), NULL) AS _quality_flags,
            TRUE AS _quality_ok, FALSE AS _quality_withdrawn,
            CAST('172350d7b8aec364' AS TEXT) AS _quality_shape
          FROM silver.observed__staged
        )
        SELECT
          COALESCE(CAST(LENGTH(code) AS VARCHAR) || ':' || code, '-') AS _quality_key,
          code, "name", _quality_flags, _quality_ok, _quality_withdrawn, _quality_shape,
          NULLIF(CONCAT_WS(',',
            CASE WHEN _quality_flags IS NOT NULL THEN '_quality_flags' END,
            CASE WHEN _quality_ok IS NOT NULL THEN '_quality_ok' END,
            CASE WHEN code IS NOT NULL THEN 'code' END,
            CASE WHEN "name" IS NOT NULL THEN 'name' END
          ), '') AS _quality_present,
          MD5(COALESCE(CAST(LENGTH(code) AS VARCHAR) || ':' || code, '-')
            || COALESCE(CAST(LENGTH("name") AS VARCHAR) || ':' || "name", '-')
            || COALESCE(CAST(LENGTH(CAST(_quality_withdrawn AS TEXT)) AS VARCHAR) || ':' || CAST(_quality_withdrawn AS TEXT), '-')) AS _quality_digest
        FROM today
      ) AS wanted
      WHERE EXISTS (SELECT 1 FROM silver.observed__built AS receipt WHERE keeps <> 'observed versions')
    )
  );

-- before silver.observed
WITH last_build AS (
  SELECT * FROM silver.observed__built AS receipt
), breaches AS (
  SELECT 'key_unique' AS rule_name,
    'code=' || code AS offender,
    COUNT(*) AS row_count
  FROM silver.observed__staged
  WHERE code IS NOT NULL
  GROUP BY code
  HAVING COUNT(*) > 1 AND (
    SELECT COUNT(DISTINCT _hash) < COUNT(*)
    FROM (
      SELECT HASH_RECORD_EXTENDED(ROW(_keys.*), 0) AS _hash
      FROM (SELECT code FROM silver.observed__staged WHERE code IS NOT NULL) AS _keys OFFSET 0
    ) AS _hashes
  )
  UNION ALL
  SELECT _quality_rule, 'code=' || COALESCE(code, 'NULL'), 1
  FROM silver.observed__staged AS judged_row
  CROSS JOIN UNNEST(STRING_TO_ARRAY(judged_row._quality_blocking, ',')) AS broken(_quality_rule)
  WHERE _quality_blocking IS NOT NULL
  UNION ALL
  SELECT 'max_loss',
    'it has ' || CAST(rows_before AS TEXT) || ' and would have ' || CAST(rows_after AS TEXT)
      || ': look for a source that is short, or rows that are newly rejected or excluded'
      || '; to allow it once, set BLOOMERY_ALLOW_LOSS=observed',
    rows_before - rows_after
  FROM (
    SELECT
      COUNT(*) AS rows_before,
      (SELECT COUNT(*) FROM silver.observed__staged) + (
        SELECT COUNT(*)
        FROM silver.observed AS published
        WHERE valid_to IS NULL
          AND NOT EXISTS (
            SELECT 1
            FROM (SELECT CAST(code AS TEXT) AS code FROM silver.observed__staged) AS decided
            WHERE decided.code = published.code
          )
          AND NOT EXISTS (SELECT 1 FROM silver.observed__built AS receipt WHERE keeps <> 'observed versions')
      ) AS rows_after
    FROM silver.observed AS published
    WHERE valid_to IS NULL
  ) AS counts
  WHERE NOT (FALSE OR FALSE)
    AND rows_before > rows_after
    AND (rows_after = 0 OR (rows_before >= 100 AND rows_after * 2 < rows_before))
  UNION ALL
  SELECT 'stored_rows',
    'these closed versions have no value for the new key'
      || '; to allow it once, set BLOOMERY_ALLOW_LOSS=observed',
    COUNT(*)
  FROM silver.observed AS published
  WHERE NOT FALSE
    AND valid_to IS NOT NULL
    AND code IS NULL
    AND EXISTS (SELECT 1 FROM last_build WHERE keeps IN ('observed versions'))
  HAVING COUNT(*) > 0
  UNION ALL
  SELECT 'stored_rows',
    'only the warehouse holds them, and the new materialization or history drops them'
      || '; to allow it once, set BLOOMERY_ALLOW_LOSS=observed',
    SUM(lost)
  FROM (
    SELECT GREATEST(SUM(_quality_surplus), SUM(_quality_ended)) AS lost
    FROM (
      SELECT
        code,
        1 AS _quality_surplus,
        CASE
          WHEN EXISTS (SELECT 1 FROM last_build WHERE keeps IN ('observed versions'))
            AND valid_to IS NOT NULL
          THEN 1
          ELSE 0
        END AS _quality_ended
      FROM silver.observed AS published
      UNION ALL
      SELECT
        CAST(code AS TEXT) AS code,
        -1 AS _quality_surplus, 0 AS _quality_ended
      FROM silver.observed__staged
    ) AS both_sides
    WHERE EXISTS (SELECT 1 FROM last_build WHERE keeps IN ('dated versions', 'departed rows'))
    GROUP BY code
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
SELECT CAST('entity ''observed'' is not published: '
  || STRING_AGG(finding, '; ' ORDER BY (finding COLLATE "C")) AS BOOLEAN) AS is_blocked
FROM findings
HAVING COUNT(*) > 0;

-- silver.observed
WITH today AS (
  SELECT
    code, "name",
    ARRAY_REMOVE(CAST(ARRAY[] AS TEXT[]), NULL) AS _quality_flags,
    TRUE AS _quality_ok, FALSE AS _quality_withdrawn,
    CAST('172350d7b8aec364' AS TEXT) AS _quality_shape
  FROM silver.observed__staged
), observed AS (
  SELECT
    CASE WHEN STRPOS(',' || _quality_present || ',', ',code,') > 0 THEN code END AS code,
    CASE WHEN STRPOS(',' || _quality_present || ',', ',name,') > 0 THEN "name" END AS "name",
    CASE WHEN STRPOS(',' || _quality_present || ',', ',_quality_flags,') > 0 THEN _quality_flags END AS _quality_flags,
    CASE WHEN STRPOS(',' || _quality_present || ',', ',_quality_ok,') > 0 THEN _quality_ok END AS _quality_ok,
    _quality_withdrawn, _quality_shape, valid_from, valid_to,
    FALSE AS _quality_is_today
  FROM silver.observed__history
  WHERE (valid_to IS NULL OR valid_to > valid_from)
    AND NOT EXISTS (SELECT 1 FROM silver.observed__built AS receipt WHERE keeps <> 'observed versions')
  UNION ALL
  SELECT
    code, "name", _quality_flags, _quality_ok, _quality_withdrawn, _quality_shape,
    (CURRENT_TIMESTAMP AT TIME ZONE 'UTC') AS valid_from, CAST(NULL AS TIMESTAMP) AS valid_to,
    TRUE AS _quality_is_today
  FROM today
), digested AS (
  SELECT *,
    MD5(COALESCE(CAST(LENGTH(code) AS VARCHAR) || ':' || code, '-')
      || COALESCE(CAST(LENGTH("name") AS VARCHAR) || ':' || "name", '-')
      || COALESCE(CAST(LENGTH(CAST(_quality_withdrawn AS TEXT)) AS VARCHAR) || ':' || CAST(_quality_withdrawn AS TEXT), '-')) AS _quality_digest
  FROM observed
  WHERE code IS NOT NULL
), bounded AS (
  SELECT *,
    COALESCE(
      CASE WHEN LEAD(valid_from) OVER (PARTITION BY code ORDER BY _quality_is_today, valid_from) < valid_to THEN LEAD(valid_from) OVER (PARTITION BY code ORDER BY _quality_is_today, valid_from) END,
      valid_to,
      LEAD(valid_from) OVER (PARTITION BY code ORDER BY _quality_is_today, valid_from)
    ) AS _quality_until,
    NOT COALESCE(
      LAG(_quality_digest) OVER (PARTITION BY code ORDER BY _quality_is_today, valid_from) = _quality_digest
      AND (
        _quality_is_today
        OR LAG(_quality_shape) OVER (PARTITION BY code ORDER BY _quality_is_today, valid_from) <> _quality_shape
      )
      AND COALESCE(LAG(valid_to) OVER (PARTITION BY code ORDER BY _quality_is_today, valid_from), valid_from) >= valid_from,
      FALSE
    ) AS _quality_opens
  FROM digested
), numbered AS (
  SELECT *,
    COUNT(CASE WHEN _quality_opens THEN 1 END) OVER (PARTITION BY code ORDER BY _quality_is_today, valid_from) AS _quality_version
  FROM bounded
  WHERE NOT _quality_withdrawn
), joined AS (
  SELECT *,
    CASE
      WHEN _quality_version = 1 THEN CAST('1970-01-01 00:00:00' AS TIMESTAMP)
      ELSE MIN(valid_from) OVER (PARTITION BY code, _quality_version)
    END AS _quality_since,
    (LEAD(_quality_version) OVER (PARTITION BY code ORDER BY _quality_is_today, valid_from) IS DISTINCT FROM _quality_version) AS _quality_is_last
  FROM numbered
)
SELECT
  code, "name", _quality_flags, _quality_ok,
  _quality_since AS valid_from,
  _quality_until AS valid_to
FROM joined
WHERE _quality_is_last AND (_quality_until IS NULL OR _quality_until > _quality_since);

-- check observed__key_unique
SELECT 'key_unique' AS rule_name,
  'code=' || code AS offender,
  COUNT(*) AS row_count
FROM silver.observed
WHERE valid_to IS NULL AND code IS NOT NULL
GROUP BY code
HAVING COUNT(*) > 1 AND (
  SELECT COUNT(DISTINCT _hash) < COUNT(*)
  FROM (
    SELECT HASH_RECORD_EXTENDED(ROW(_keys.*), 0) AS _hash
    FROM (SELECT code FROM silver.observed WHERE valid_to IS NULL AND code IS NOT NULL) AS _keys OFFSET 0
  ) AS _hashes
);

-- check observed__all_not_null
SELECT
  _quality_blocking AS rule_name,
  'code=' || COALESCE(code, 'NULL') AS offender,
  1 AS row_count
FROM silver.observed__staged
WHERE _quality_blocking IS NOT NULL
  AND STRPOS(',' || _quality_blocking || ',', ',code_not_null,') > 0;

-- gold.mart_data_quality
WITH counted AS (
  SELECT
    entity, mapping, rule, disposition, rows_evaluated, rows_failed, rows_quarantined,
    rows_deduped, rows_excluded
  FROM (
    WITH outcomes AS (
      SELECT
        CAST('dated' AS TEXT) AS judged,
        CAST('prices' AS TEXT) || '->dated' AS read_by,
        _quality_outcome,
        NULLIF(CONCAT_WS(',', _quality_failed, _quality_repairs), '') AS broken,
        COUNT(*) AS row_count
      FROM silver.dated__ledger
      GROUP BY _quality_outcome, _quality_failed, _quality_repairs
      UNION ALL
      SELECT
        CAST('observed' AS TEXT) AS judged,
        CAST('plans' AS TEXT) || '->observed' AS read_by,
        CAST('kept' AS TEXT) AS _quality_outcome, CAST(NULL AS TEXT) AS broken,
        COUNT(*) AS row_count
      FROM silver.observed__staged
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
      ('dated', 'prices->dated', '(entity)', '(entity)'),
      ('dated', 'prices->dated', 'code_not_null', 'fail'),
      ('dated', 'prices->dated', 'since_coercible', 'fail'),
      ('dated', 'prices->dated', 'since_not_null', 'fail'),
      ('observed', 'plans->observed', '(entity)', '(entity)'),
      ('observed', 'plans->observed', 'code_not_null', 'fail')) AS rules(entity, mapping, rule, disposition)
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
