-- silver.payment__staged
WITH extracted AS (
  SELECT
    CAST(src._load_id AS VARCHAR) AS _load_id,
    CASE
      WHEN REGEXP_LIKE(CAST(src._ingested_at AS VARCHAR), '^[\t-\r\u0085\p{Z}]*[0-9]{4}-[0-9]{2}-[0-9]{2}(([Tt]|[\t-\r\u0085\p{Z}])([01][0-9]|2[0-3]):[0-5][0-9](:[0-5][0-9]([.][0-9]+)?)?([\t-\r\u0085\p{Z}]?([Zz]|UTC|utc|GMT|gmt|[+-](0[0-9]|1[0-4])(:?[0-5][0-9])?))?)?[\t-\r\u0085\p{Z}]*$') AND CAST(src._ingested_at AS VARCHAR) NOT LIKE '%0000-__-%' THEN CASE
        WHEN REGEXP_LIKE(CAST(src._ingested_at AS VARCHAR), ':.*[+-]')
        THEN CAST(AT_TIMEZONE(TRY_CAST(REGEXP_REPLACE(REGEXP_REPLACE(CAST(src._ingested_at AS VARCHAR), '[^-+:.0-9]|(?<=[.][0-9]{6})[0-9]+'), '^(.{10})(.)', '$1 $2') AS TIMESTAMP(6) WITH TIME ZONE), 'UTC') AS TIMESTAMP(6))
        ELSE TRY_CAST(REGEXP_REPLACE(REGEXP_REPLACE(CAST(src._ingested_at AS VARCHAR), '[^-+:.0-9]|(?<=[.][0-9]{6})[0-9]+'), '^(.{10})(.)', '$1 $2') AS TIMESTAMP(6))
      END
    END AS _ingested_at,
    CAST(src._source_row_id AS VARCHAR) AS _source_row_id,
    CAST(src.id AS VARCHAR) AS id,
    CASE WHEN REGEXP_LIKE(CAST(src.amount AS VARCHAR), '^[\t-\r\u0085\p{Z}]*[+-]?[0-9]+([.]0*)?[\t-\r\u0085\p{Z}]*$') THEN TRY_CAST(SPLIT_PART(REGEXP_REPLACE(CAST(src.amount AS VARCHAR), '[^!-~]'), '.', 1) AS BIGINT) END AS amount,
    src.amount AS _amount,
    CAST(src.details AS VARCHAR) AS _details_text,
    src._ingested_at AS _ingested_at_2
  FROM bronze.payments AS src
), transformed AS (
  SELECT *,
    CASE WHEN TRY(JSON_PARSE(_details_text)) IS NOT NULL THEN REGEXP_REPLACE(_details_text, '("(?:[^"\\]|\\.)*")|(-?[0-9]+[.eE][-+eE0-9]*)', _m -> COALESCE(_m[1], '"~number~' || _m[2] || '"')) END AS _details_json
  FROM extracted
), with_details_malformed AS (
  SELECT *,
    CASE WHEN _details_json IS NULL THEN REGEXP_LIKE(_details_text, '[^\t-\r\u0085\p{Z}]') END AS _details_malformed,
    REGEXP_REPLACE(COALESCE(JSON_EXTRACT_SCALAR(_details_json, '$["fee"]'), NULLIF(JSON_FORMAT(JSON_EXTRACT(_details_json, '$["fee"]')), 'null')), '^~number~|"~number~([^"]*)"', '$1') AS _details_fee_text
  FROM transformed
), with_fee AS (
  SELECT *,
    CASE WHEN REGEXP_LIKE(CAST(_details_fee_text AS VARCHAR), '^[\t-\r\u0085\p{Z}]*[+-]?[0-9]+([.]0*)?[\t-\r\u0085\p{Z}]*$') THEN TRY_CAST(SPLIT_PART(REGEXP_REPLACE(CAST(_details_fee_text AS VARCHAR), '[^!-~]'), '.', 1) AS BIGINT) END AS fee
  FROM with_details_malformed
), with_fee_failed AS (
  SELECT *,
    _details_malformed
    OR (fee IS NULL AND REGEXP_LIKE(_details_fee_text, '[^\t-\r\u0085\p{Z}]')) AS _fee_failed
  FROM with_fee
), weighed AS (
  SELECT *,
    COALESCE(
      (amount IS NULL AND REGEXP_LIKE(_amount, '[^\t-\r\u0085\p{Z}]'))
      OR _fee_failed
      OR id IS NULL,
      FALSE
    ) AS _quality_refused
  FROM with_fee_failed
), judged AS (
  SELECT
    id, amount, fee, _load_id, _ingested_at, _source_row_id,
    NULLIF(CONCAT_WS(',',
      CASE WHEN (amount IS NULL AND REGEXP_LIKE(_amount, '[^\t-\r\u0085\p{Z}]')) THEN 'amount_coercible' END,
      CASE WHEN _fee_failed THEN 'fee_coercible' END,
      CASE WHEN id IS NULL THEN 'id_not_null' END
    ), '') AS _quality_own_failed,
    NULLIF(CONCAT_WS(',',
      CASE WHEN _ingested_at IS NULL THEN '_ingested_at_not_null' END,
      CASE WHEN _load_id IS NULL THEN '_load_id_not_null' END,
      CASE WHEN _source_row_id IS NULL THEN '_source_row_id_not_null' END
    ), '') AS _quality_own_blocking,
    _quality_refused,
    CASE WHEN _quality_refused THEN JSON_FORMAT(CAST(MAP(ARRAY['_ingested_at', '_load_id', '_source_row_id', 'amount', 'details', 'id'], ARRAY[
      CAST(CAST(_ingested_at_2 AS VARCHAR) AS JSON),
      CAST(_load_id AS JSON),
      CAST(_source_row_id AS JSON),
      CAST(CAST(_amount AS VARCHAR) AS JSON),
      CAST(_details_text AS JSON),
      CAST(id AS JSON)
    ]) AS JSON)) END AS _quality_raw,
    NULLIF(CONCAT_WS(',',
      CASE WHEN (amount IS NULL AND REGEXP_LIKE(_amount, '[^\t-\r\u0085\p{Z}]')) THEN LOWER(TO_HEX(MD5(TO_UTF8(_source_row_id || ' amount ' || CAST(_amount AS VARCHAR))))) END,
      CASE WHEN (fee IS NULL AND REGEXP_LIKE(_details_fee_text, '[^\t-\r\u0085\p{Z}]')) THEN LOWER(TO_HEX(MD5(TO_UTF8(_source_row_id || ' fee ' || _details_fee_text)))) END,
      CASE WHEN _details_malformed THEN LOWER(TO_HEX(MD5(TO_UTF8(_source_row_id || ' $.details ' || _details_text)))) END
    ), '') AS _quality_unconverted
  FROM weighed
), deduped AS (
  SELECT *,
    COALESCE(
      (id IS NOT NULL OR _source_row_id IS NOT NULL)
      AND ROW_NUMBER() OVER (
        PARTITION BY id, CASE WHEN id IS NULL THEN _source_row_id END
        ORDER BY
          _ingested_at DESC NULLS LAST,
          CASE WHEN NOT REGEXP_LIKE(_load_id, '[^0-9]') THEN LENGTH(_load_id) END DESC NULLS LAST,
          _load_id DESC NULLS LAST,
          CASE WHEN NOT REGEXP_LIKE(_source_row_id, '[^0-9]') THEN LENGTH(_source_row_id) END DESC NULLS LAST,
          _source_row_id DESC NULLS LAST,
          _quality_raw ASC NULLS FIRST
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
    HAVING COUNT(*) > 1
  )
  GROUP BY _source_row_id
  HAVING (
    COUNT(
      DISTINCT (
        COALESCE(CAST(LENGTH(id) AS VARCHAR) || ':' || id, '-')
        || COALESCE(CAST(LENGTH(CAST(amount AS VARCHAR)) AS VARCHAR) || ':' || CAST(amount AS VARCHAR), '-')
        || COALESCE(CAST(LENGTH(CAST(fee AS VARCHAR)) AS VARCHAR) || ':' || CAST(fee AS VARCHAR), '-')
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
  CROSS JOIN UNNEST(SPLIT(judged_row._quality_blocking, ',')) AS broken(_quality_rule)
  WHERE _quality_blocking IS NOT NULL
    AND (
      _quality_rule IN ('_ingested_at_not_null', '_load_id_not_null', '_source_row_id_not_null')
      OR _quality_outcome IN ('kept', 'quarantined')
    )
  UNION ALL
  SELECT 'max_loss',
    'it has '
        || CAST(rows_before AS VARCHAR)
        || ' and would have '
        || CAST(rows_after AS VARCHAR)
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
        CAST(id AS VARCHAR) AS id,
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
  SELECT rule_name || ' fails on ' || CAST(SUM(row_count) AS VARCHAR) || ' row(s)'
    || ' (' || ARRAY_JOIN(MIN_BY(DISTINCT offender, offender, 3), '; ') || ')' AS finding
  FROM breaches
  GROUP BY rule_name
)
SELECT CAST(FAIL('entity ''payment'' is not published: '
  || NULLIF(ARRAY_JOIN(ARRAY_SORT(ARRAY_AGG(finding)), '; '), '')) AS BOOLEAN) AS is_blocked
FROM findings
HAVING COUNT(*) > 0;

-- silver.payment
SELECT
  id, amount, fee, _load_id, _ingested_at, _source_row_id,
  COALESCE(SPLIT(_quality_failed, ','), CAST(ARRAY[] AS ARRAY(VARCHAR))) AS _quality_flags,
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
  HAVING COUNT(*) > 1
)
GROUP BY _source_row_id
HAVING (
  COUNT(
    DISTINCT (
      COALESCE(CAST(LENGTH(id) AS VARCHAR) || ':' || id, '-')
      || COALESCE(CAST(LENGTH(CAST(amount AS VARCHAR)) AS VARCHAR) || ':' || CAST(amount AS VARCHAR), '-')
      || COALESCE(CAST(LENGTH(CAST(fee AS VARCHAR)) AS VARCHAR) || ':' || CAST(fee AS VARCHAR), '-')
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
    CAST('payments' AS VARCHAR) AS source_relation,
    _source_row_id AS row_identity,
    COALESCE(SPLIT(_quality_failed, ','), CAST(ARRAY[] AS ARRAY(VARCHAR))) AS failed_rules,
    JSON_FORMAT(CAST(MAP(ARRAY['id'], ARRAY[CAST(id AS JSON)]) AS JSON)) AS key_values,
    _quality_raw AS raw,
    _load_id, _ingested_at, _source_row_id,
    CAST(AT_TIMEZONE(CURRENT_TIMESTAMP, 'UTC') AS TIMESTAMP(6)) AS last_seen
  FROM silver.payment__staged
  WHERE _quality_outcome = 'quarantined'
), quarantined AS (
  SELECT
    source_relation, row_identity, failed_rules, key_values, raw, _load_id, _ingested_at,
    COALESCE(_source_row_id, row_identity) AS _source_row_id,
    last_seen,
    LOWER(TO_HEX(MD5(TO_UTF8(source_relation || ' ' || row_identity)))) AS reject_id,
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
  CAST(NULL AS TIMESTAMP(6)) AS resolved_at
FROM quarantined AS found
LEFT JOIN silver.payment__reject AS known ON found.reject_id = known.reject_id
UNION ALL
SELECT
  reject_id, source_relation, mapping, mapping_version, failed_rules, key_values, raw,
  _load_id, _ingested_at, _source_row_id, first_seen, last_seen,
  CAST(AT_TIMEZONE(CURRENT_TIMESTAMP, 'UTC') AS TIMESTAMP(6)) AS resolved_at
FROM unfound;

-- after silver.payment__reject
DELETE FROM silver.payment__reject
WHERE last_seen < (CAST(AT_TIMEZONE(CURRENT_TIMESTAMP, 'UTC') AS TIMESTAMP(6)) - INTERVAL '90' DAY);

-- gold.mart_data_quality
WITH counted AS (
  SELECT
    entity, mapping, rule, disposition, rows_evaluated, rows_failed, rows_quarantined,
    rows_deduped, rows_excluded
  FROM (
    WITH outcomes AS (
      SELECT
        CAST('payment' AS VARCHAR) AS judged,
        CAST('payments' AS VARCHAR) || '->payment' AS read_by,
        _quality_outcome,
        CAST(_quality_failed AS VARCHAR) AS broken,
        COUNT(*) AS row_count
      FROM silver.payment__staged
      GROUP BY _quality_outcome, _quality_failed
    )
    SELECT
      CAST(entity AS VARCHAR) AS entity,
      CAST(mapping AS VARCHAR) AS mapping,
      CAST(rule AS VARCHAR) AS rule,
      CAST(disposition AS VARCHAR) AS disposition,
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
    CAST(CASE WHEN FALSE THEN '(partial)' ELSE NULL END AS VARCHAR) AS run_id,
    CAST(CAST(AT_TIMEZONE(CURRENT_TIMESTAMP, 'UTC') AS TIMESTAMP(6)) AS DATE) AS run_date
  FROM counted
)
SELECT
  entity, mapping, rule, disposition, rows_evaluated, rows_failed, rows_quarantined,
  rows_deduped, rows_excluded, run_id, run_date,
  run_date AS run_day,
  CAST(DATE_TRUNC('WEEK', run_date) AS DATE) AS run_week,
  CAST(DATE_TRUNC('MONTH', run_date) AS DATE) AS run_month,
  CAST(DATE_TRUNC('QUARTER', run_date) AS DATE) AS run_quarter,
  CAST(DATE_TRUNC('YEAR', run_date) AS DATE) AS run_year
FROM dated;

-- gold.mart_data_quality_history
SELECT
  entity, mapping, rule, disposition, rows_evaluated, rows_failed, rows_quarantined,
  rows_deduped, rows_excluded, run_id, run_date, run_day, run_week, run_month, run_quarter,
  run_year,
  CAST(CASE
    WHEN CAST(AT_TIMEZONE(CURRENT_TIMESTAMP, 'UTC') AS TIMESTAMP(6)) BETWEEN (CAST(AT_TIMEZONE(CURRENT_TIMESTAMP, 'UTC') AS TIMESTAMP(6)) - INTERVAL '12' HOUR) AND CAST(AT_TIMEZONE(CURRENT_TIMESTAMP, 'UTC') AS TIMESTAMP(6))
    THEN CAST(AT_TIMEZONE(CURRENT_TIMESTAMP, 'UTC') AS TIMESTAMP(6))
    ELSE CAST(AT_TIMEZONE(CURRENT_TIMESTAMP, 'UTC') AS TIMESTAMP(6))
  END AS TIMESTAMP(6)) AS built_at
FROM gold.mart_data_quality AS latest
WHERE run_id <> '(partial)'
  AND run_date >= CAST((CAST(AT_TIMEZONE(CURRENT_TIMESTAMP, 'UTC') AS TIMESTAMP(6)) - INTERVAL '400' DAY) AS DATE)
  AND NOT EXISTS (SELECT 1 FROM gold.mart_data_quality_history AS kept WHERE kept.run_id = latest.run_id);

-- after gold.mart_data_quality_history
DELETE FROM gold.mart_data_quality_history
WHERE built_at < (CAST(AT_TIMEZONE(CURRENT_TIMESTAMP, 'UTC') AS TIMESTAMP(6)) - INTERVAL '400' DAY);
