-- silver.payment__staged
WITH extracted AS (
  SELECT
    src._load_id AS _load_id,
    CASE
      WHEN src._ingested_at ~ '^[0-9]{4}-[0-9]{2}-[0-9]{2}([T ]([01][0-9]|2[0-3]):[0-5][0-9](:[0-5][0-9]([.][0-9]+)?)?(Z|[+-](0[0-9]|1[0-4])(:?[0-5][0-9])?)?)?$'
        AND PG_INPUT_IS_VALID(src._ingested_at, 'TIMESTAMP') THEN CASE
        WHEN src._ingested_at ~ ':.*[+-]' THEN CAST(REGEXP_REPLACE(src._ingested_at, '([.][0-9]{6})[0-9]+', '\1') AS TIMESTAMPTZ) AT TIME ZONE 'UTC'
        ELSE CAST(REGEXP_REPLACE(src._ingested_at, '([.][0-9]{6})[0-9]+', '\1') AS TIMESTAMP)
      END
      WHEN src._ingested_at ~ '^[ \t-\r\x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]*[0-9]{4}-[0-9]{2}-[0-9]{2}(([Tt]|[ \t-\r\x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000])([01][0-9]|2[0-3]):[0-5][0-9](:[0-5][0-9]([.][0-9]+)?)?([ \t-\r\x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]?([Zz]|UTC|utc|GMT|gmt|[+-](0[0-9]|1[0-4])(:?[0-5][0-9])?))?)?[ \t-\r\x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]*$'
        AND PG_INPUT_IS_VALID(OVERLAY(REGEXP_REPLACE(src._ingested_at, '[^-+:.0-9]', '', 'g') PLACING ' ' FROM 11 FOR 0), 'TIMESTAMP') THEN CASE
        WHEN src._ingested_at ~ ':.*[+-]' THEN CAST(REGEXP_REPLACE(OVERLAY(REGEXP_REPLACE(src._ingested_at, '[^-+:.0-9]', '', 'g') PLACING ' ' FROM 11 FOR 0), '([.][0-9]{6})[0-9]+', '\1') AS TIMESTAMPTZ) AT TIME ZONE 'UTC'
        ELSE CAST(REGEXP_REPLACE(OVERLAY(REGEXP_REPLACE(src._ingested_at, '[^-+:.0-9]', '', 'g') PLACING ' ' FROM 11 FOR 0), '([.][0-9]{6})[0-9]+', '\1') AS TIMESTAMP)
      END
    END AS _ingested_at,
    src._source_row_id AS _source_row_id,
    src.id AS id,
    CAST(CASE WHEN src.amount ~ '^[ \t-\r\x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]*[+-]?[0-9]+([.]0*)?[ \t-\r\x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]*$' THEN CASE
      WHEN PG_INPUT_IS_VALID(SPLIT_PART(src.amount, '.', 1), 'BIGINT') THEN SPLIT_PART(src.amount, '.', 1)
      WHEN PG_INPUT_IS_VALID(SPLIT_PART(REGEXP_REPLACE(src.amount, '[^!-~]', '', 'g'), '.', 1), 'BIGINT') THEN SPLIT_PART(REGEXP_REPLACE(src.amount, '[^!-~]', '', 'g'), '.', 1)
    END END AS BIGINT) AS amount,
    src.amount AS _amount,
    src.details AS _details_text,
    src._ingested_at AS _ingested_at_2
  FROM (
    SELECT
      src.amount, src._ingested_at, src._load_id, src._source_row_id, src.id, src.details
    FROM bronze.payments AS src
    OFFSET 0
  ) AS src
  OFFSET 0
), transformed AS (
  SELECT *,
    CASE WHEN PG_INPUT_IS_VALID(_details_text, 'JSONB') THEN CAST(_details_text AS JSON) END AS _details_json
  FROM extracted
  OFFSET 0
), with_details_malformed AS (
  SELECT *,
    CASE WHEN _details_json IS NULL THEN (_details_text ~ '[^ \t-\r\x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]') END AS _details_malformed,
    CASE
      WHEN JSON_TYPEOF((_details_json #> CAST(ARRAY['fee'] AS TEXT[]))) IN ('object', 'array')
      THEN REGEXP_REPLACE(CAST((_details_json #> CAST(ARRAY['fee'] AS TEXT[])) AS TEXT), '("(?:[^"\\]|\\.)*")|\s+', '\1', 'g')
      ELSE _details_json #>> CAST(ARRAY['fee'] AS TEXT[])
    END AS _details_fee_text
  FROM transformed
  OFFSET 0
), with_fee AS (
  SELECT *,
    CAST(CASE WHEN _details_fee_text ~ '^[ \t-\r\x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]*[+-]?[0-9]+([.]0*)?[ \t-\r\x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]*$' THEN CASE
      WHEN PG_INPUT_IS_VALID(SPLIT_PART(_details_fee_text, '.', 1), 'BIGINT') THEN SPLIT_PART(_details_fee_text, '.', 1)
      WHEN PG_INPUT_IS_VALID(SPLIT_PART(REGEXP_REPLACE(_details_fee_text, '[^!-~]', '', 'g'), '.', 1), 'BIGINT') THEN SPLIT_PART(REGEXP_REPLACE(_details_fee_text, '[^!-~]', '', 'g'), '.', 1)
    END END AS BIGINT) AS fee
  FROM with_details_malformed
  OFFSET 0
), with_fee_failed AS (
  SELECT *,
    _details_malformed
    OR (fee IS NULL AND _details_fee_text ~ '[^ \t-\r\x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]') AS _fee_failed
  FROM with_fee
  OFFSET 0
), weighed AS (
  SELECT *,
    COALESCE(
      (amount IS NULL AND _amount ~ '[^ \t-\r\x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]')
      OR _fee_failed
      OR id IS NULL,
      FALSE
    ) AS _quality_refused
  FROM with_fee_failed
), judged AS (
  SELECT
    id, amount, fee, _load_id, _ingested_at, _source_row_id,
    CASE WHEN TRUE IN (
      (amount IS NULL AND _amount ~ '[^ \t-\r\x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]'),
      _fee_failed,
      id IS NULL
    ) THEN CONCAT_WS(',',
      CASE WHEN (amount IS NULL AND _amount ~ '[^ \t-\r\x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]') THEN 'amount_coercible' END,
      CASE WHEN _fee_failed THEN 'fee_coercible' END,
      CASE WHEN id IS NULL THEN 'id_not_null' END
    ) END AS _quality_own_failed,
    CASE WHEN TRUE IN (_ingested_at IS NULL, _load_id IS NULL, _source_row_id IS NULL) THEN CONCAT_WS(',',
      CASE WHEN _ingested_at IS NULL THEN '_ingested_at_not_null' END,
      CASE WHEN _load_id IS NULL THEN '_load_id_not_null' END,
      CASE WHEN _source_row_id IS NULL THEN '_source_row_id_not_null' END
    ) END AS _quality_own_blocking,
    _quality_refused,
    CASE WHEN _quality_refused THEN JSONB_BUILD_OBJECT(
      '_ingested_at', _ingested_at_2,
      '_load_id', _load_id,
      '_source_row_id', _source_row_id,
      'amount', _amount,
      'details', _details_text,
      'id', id
    ) END AS _quality_raw,
    CASE WHEN TRUE IN (
      (amount IS NULL AND _amount ~ '[^ \t-\r\x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]'),
      (fee IS NULL AND _details_fee_text ~ '[^ \t-\r\x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]'),
      _details_malformed
    ) THEN CONCAT_WS(',',
      CASE WHEN (amount IS NULL AND _amount ~ '[^ \t-\r\x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]') THEN MD5(_source_row_id || ' amount ' || _amount) END,
      CASE WHEN (fee IS NULL AND _details_fee_text ~ '[^ \t-\r\x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]') THEN MD5(_source_row_id || ' fee ' || _details_fee_text) END,
      CASE WHEN _details_malformed THEN MD5(_source_row_id || ' $.details ' || _details_text) END
    ) END AS _quality_unconverted
  FROM weighed
  OFFSET 0
), deduped AS (
  SELECT *,
    COALESCE(
      (id IS NOT NULL OR _source_row_id IS NOT NULL)
      AND ROW_NUMBER() OVER (
        PARTITION BY (id COLLATE "C"), CASE WHEN id IS NULL THEN _source_row_id END
        ORDER BY
          _ingested_at DESC NULLS LAST,
          CASE WHEN NOT (ASCII(_load_id) > ASCII('9') OR _load_id ~ '[^0-9]') THEN CAST(LENGTH(_load_id) AS BIGINT) END DESC NULLS LAST,
          (_load_id COLLATE "C") DESC NULLS LAST,
          CASE WHEN NOT (ASCII(_source_row_id) > ASCII('9') OR _source_row_id ~ '[^0-9]') THEN CAST(LENGTH(_source_row_id) AS BIGINT) END DESC NULLS LAST,
          (_source_row_id COLLATE "C") DESC NULLS LAST,
          (CAST(_quality_raw AS TEXT) COLLATE "C") ASC NULLS FIRST
      ) > 1,
      FALSE
    ) AS _quality_deduped
  FROM judged
), routed AS (
  SELECT *,
    CASE
      WHEN _quality_deduped THEN 'deduped'
      WHEN _quality_refused THEN 'quarantined'
      ELSE 'kept'
    END AS _quality_outcome,
    _quality_own_failed AS _quality_failed,
    _quality_own_blocking AS _quality_blocking
  FROM deduped
)
SELECT
  id, amount, fee, _load_id, _ingested_at, _source_row_id, _quality_outcome, _quality_failed,
  _quality_blocking,
  CASE WHEN _quality_outcome = 'quarantined' THEN _quality_raw END AS _quality_raw,
  _quality_unconverted
FROM routed;

-- before silver.payment
WITH last_build AS (
  SELECT * FROM silver.payment__built AS receipt
), breaches AS (
  SELECT 'row_id_unique' AS rule_name,
    '_source_row_id=' || COALESCE(_source_row_id, 'NULL') AS offender,
    COUNT(*) AS row_count
  FROM silver.payment__staged
  WHERE _source_row_id IN (
    SELECT _source_row_id
    FROM silver.payment__staged
    GROUP BY _source_row_id
    HAVING COUNT(*) > 1 AND (
      SELECT COUNT(DISTINCT _hash) < COUNT(*)
      FROM (
        SELECT HASH_RECORD_EXTENDED(ROW(_keys.*), 0) AS _hash
        FROM (SELECT _source_row_id FROM silver.payment__staged) AS _keys OFFSET 0
      ) AS _hashes
    )
  )
  GROUP BY _source_row_id
  HAVING (
    COUNT(
      DISTINCT (
        COALESCE(CAST(LENGTH(id) AS VARCHAR) || ':' || id, '-')
        || COALESCE(CAST(LENGTH(CAST(amount AS TEXT)) AS VARCHAR) || ':' || CAST(amount AS TEXT), '-')
        || COALESCE(CAST(LENGTH(CAST(fee AS TEXT)) AS VARCHAR) || ':' || CAST(fee AS TEXT), '-')
        || COALESCE(CAST(LENGTH(_quality_failed) AS VARCHAR) || ':' || _quality_failed, '-')
        || COALESCE(CAST(LENGTH(_quality_unconverted) AS VARCHAR) || ':' || _quality_unconverted, '-')
      )
    ) * COUNT(*)
  ) <> COUNT(*)
  UNION ALL
  SELECT
    _quality_rule,
    'id=' || COALESCE(id, 'NULL') || ' _source_row_id=' || COALESCE(_source_row_id, 'NULL'),
    1
  FROM silver.payment__staged AS judged_row
  CROSS JOIN UNNEST(STRING_TO_ARRAY(judged_row._quality_blocking, ',')) AS broken(_quality_rule)
  WHERE _quality_blocking IS NOT NULL
    AND (
      _quality_rule IN ('_ingested_at_not_null', '_load_id_not_null', '_source_row_id_not_null')
      OR _quality_outcome IN ('kept', 'quarantined')
    )
  UNION ALL
  SELECT 'max_loss',
    'it has ' || CAST(rows_before AS TEXT) || ' and would have ' || CAST(rows_after AS TEXT)
      || ': look for a source that is short, or rows that are newly rejected or excluded'
      || '; to allow it once, set BLOOMERY_ALLOW_LOSS=payment',
    rows_before - rows_after
  FROM (
    SELECT
      COUNT(*) AS rows_before,
      (SELECT COUNT(*) FROM silver.payment__staged WHERE _quality_outcome = 'kept') AS rows_after,
      EXISTS (SELECT 1 FROM last_build WHERE spec_stamp <> '6da56fa53bbee7f0') AS is_edited
    FROM silver.payment AS published
    WHERE valid_to IS NULL
  ) AS counts
  WHERE NOT (FALSE OR FALSE)
    AND rows_before > rows_after
    AND (rows_after = 0 OR (rows_before >= 100 AND rows_after * 2 < rows_before AND NOT is_edited))
  UNION ALL
  SELECT 'stored_rows',
    'only the warehouse holds them, and the new materialization or history drops them'
      || '; to allow it once, set BLOOMERY_ALLOW_LOSS=payment',
    SUM(lost)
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
      FROM silver.payment AS published
      UNION ALL
      SELECT
        CAST(id AS TEXT) AS id,
        -1 AS _quality_surplus, 0 AS _quality_ended
      FROM silver.payment__staged
    ) AS both_sides
    WHERE EXISTS (
      SELECT 1
      FROM last_build
      WHERE keeps IN ('observed versions', 'dated versions', 'departed rows')
    )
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
SELECT CAST('entity ''payment'' is not published: '
  || STRING_AGG(finding, '; ' ORDER BY (finding COLLATE "C")) AS BOOLEAN) AS is_blocked
FROM findings
HAVING COUNT(*) > 0;

-- silver.payment
SELECT
  id, amount, fee, _load_id, _ingested_at, _source_row_id,
  COALESCE(STRING_TO_ARRAY(_quality_failed, ','), ARRAY_REMOVE(CAST(ARRAY[] AS TEXT[]), NULL)) AS _quality_flags,
  _quality_failed IS NULL AS _quality_ok
FROM silver.payment__staged
WHERE _quality_outcome = 'kept';

-- check payment__row_id_unique
SELECT 'row_id_unique' AS rule_name,
  '_source_row_id=' || COALESCE(_source_row_id, 'NULL') AS offender,
  COUNT(*) AS row_count
FROM silver.payment__staged
WHERE _source_row_id IN (
  SELECT _source_row_id
  FROM silver.payment__staged
  GROUP BY _source_row_id
  HAVING COUNT(*) > 1 AND (
    SELECT COUNT(DISTINCT _hash) < COUNT(*)
    FROM (
      SELECT HASH_RECORD_EXTENDED(ROW(_keys.*), 0) AS _hash
      FROM (SELECT _source_row_id FROM silver.payment__staged) AS _keys OFFSET 0
    ) AS _hashes
  )
)
GROUP BY _source_row_id
HAVING (
  COUNT(
    DISTINCT (
      COALESCE(CAST(LENGTH(id) AS VARCHAR) || ':' || id, '-')
      || COALESCE(CAST(LENGTH(CAST(amount AS TEXT)) AS VARCHAR) || ':' || CAST(amount AS TEXT), '-')
      || COALESCE(CAST(LENGTH(CAST(fee AS TEXT)) AS VARCHAR) || ':' || CAST(fee AS TEXT), '-')
      || COALESCE(CAST(LENGTH(_quality_failed) AS VARCHAR) || ':' || _quality_failed, '-')
      || COALESCE(CAST(LENGTH(_quality_unconverted) AS VARCHAR) || ':' || _quality_unconverted, '-')
    )
  ) * COUNT(*)
) <> COUNT(*);

-- check payment__all_ingestion
SELECT
  _quality_blocking AS rule_name,
  'id=' || COALESCE(id, 'NULL') || ' _source_row_id=' || COALESCE(_source_row_id, 'NULL') AS offender,
  1 AS row_count
FROM silver.payment__staged
WHERE _quality_blocking IS NOT NULL
  AND _quality_outcome = 'kept'
  AND (
    STRPOS(',' || _quality_blocking || ',', ',_ingested_at_not_null,') > 0
    OR STRPOS(',' || _quality_blocking || ',', ',_load_id_not_null,') > 0
    OR STRPOS(',' || _quality_blocking || ',', ',_source_row_id_not_null,') > 0
  );

-- check payment__all_coercible
SELECT
  _quality_failed AS rule_name,
  'id=' || COALESCE(id, 'NULL') || ' _source_row_id=' || COALESCE(_source_row_id, 'NULL') AS offender,
  1 AS row_count
FROM silver.payment__staged
WHERE _quality_failed IS NOT NULL
  AND _quality_outcome IN ('kept', 'quarantined')
  AND STRPOS(',' || _quality_failed || ',', '_coercible,') > 0;

-- check payment__all_not_null
SELECT
  _quality_failed AS rule_name,
  'id=' || COALESCE(id, 'NULL') || ' _source_row_id=' || COALESCE(_source_row_id, 'NULL') AS offender,
  1 AS row_count
FROM silver.payment__staged
WHERE _quality_failed IS NOT NULL
  AND _quality_outcome IN ('kept', 'quarantined')
  AND STRPOS(',' || _quality_failed || ',', ',id_not_null,') > 0;

-- silver.payment__reject
WITH identified AS (
  SELECT
    CAST('payments' AS TEXT) AS source_relation,
    _source_row_id AS row_identity,
    COALESCE(STRING_TO_ARRAY(_quality_failed, ','), ARRAY_REMOVE(CAST(ARRAY[] AS TEXT[]), NULL)) AS failed_rules,
    JSONB_BUILD_OBJECT('id', id) AS key_values,
    _quality_raw AS raw,
    _load_id, _ingested_at, _source_row_id,
    (CURRENT_TIMESTAMP AT TIME ZONE 'UTC') AS last_seen
  FROM silver.payment__staged
  WHERE _quality_outcome = 'quarantined'
), quarantined AS (
  SELECT
    source_relation, row_identity, failed_rules, key_values, raw, _load_id, _ingested_at,
    COALESCE(_source_row_id, row_identity) AS _source_row_id,
    last_seen,
    MD5(source_relation || ' ' || row_identity) AS reject_id,
    source_relation || '->payment' AS mapping,
    CAST(1 AS BIGINT) AS mapping_version
  FROM identified
), unfound AS (
  SELECT
    reject_id, source_relation, mapping, mapping_version, failed_rules, key_values, raw,
    _load_id, _ingested_at, _source_row_id, first_seen, last_seen, resolved_at
  FROM silver.payment__reject AS known
  WHERE known.resolved_at IS NULL
    AND NOT EXISTS (SELECT 1 FROM quarantined AS found WHERE found.reject_id = known.reject_id)
)
SELECT
  found.reject_id, found.source_relation, found.mapping, found.mapping_version,
  found.failed_rules, found.key_values, found.raw, found._load_id, found._ingested_at,
  found._source_row_id,
  COALESCE(known.first_seen, found.last_seen) AS first_seen,
  found.last_seen,
  CAST(NULL AS TIMESTAMP) AS resolved_at
FROM quarantined AS found
LEFT JOIN silver.payment__reject AS known ON found.reject_id = known.reject_id
UNION ALL
SELECT
  reject_id, source_relation, mapping, mapping_version, failed_rules, key_values, raw,
  _load_id, _ingested_at, _source_row_id, first_seen, last_seen,
  (CURRENT_TIMESTAMP AT TIME ZONE 'UTC') AS resolved_at
FROM unfound;

-- after silver.payment__reject
DELETE FROM silver.payment__reject
WHERE last_seen < ((CURRENT_TIMESTAMP AT TIME ZONE 'UTC') - INTERVAL '90' DAY);

-- gold.mart_data_quality
WITH counted AS (
  SELECT
    entity, mapping, rule, disposition, rows_evaluated, rows_failed, rows_quarantined,
    rows_deduped, rows_excluded
  FROM (
    WITH outcomes AS (
      SELECT
        CAST('payment' AS TEXT) AS judged,
        CAST('payments' AS TEXT) || '->payment' AS read_by,
        _quality_outcome,
        CAST(_quality_failed AS TEXT) AS broken,
        COUNT(*) AS row_count
      FROM silver.payment__staged
      GROUP BY _quality_outcome, _quality_failed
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
      ('payment', 'payments->payment', '(entity)', '(entity)'),
      ('payment', 'payments->payment', '_ingested_at_not_null', 'fail'),
      ('payment', 'payments->payment', '_load_id_not_null', 'fail'),
      ('payment', 'payments->payment', '_source_row_id_not_null', 'fail'),
      ('payment', 'payments->payment', 'amount_coercible', 'quarantine'),
      ('payment', 'payments->payment', 'fee_coercible', 'quarantine'),
      ('payment', 'payments->payment', 'id_not_null', 'quarantine')) AS rules(entity, mapping, rule, disposition)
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
