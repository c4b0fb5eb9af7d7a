-- silver.customer__staged
WITH extracted AS (
  SELECT
    CASE
      WHEN REGEXP_FULL_MATCH(src.id, '[\s\v\x85\pZ]*[+-]?\d+(\.0*)?[\s\v\x85\pZ]*')
      THEN COALESCE(TRY_CAST(src.id AS BIGINT), TRY_CAST(REGEXP_REPLACE(src.id, '[^!-~]', '', 'g') AS BIGINT))
    END AS id,
    src.id AS _id,
    CASE
      WHEN REGEXP_FULL_MATCH(src.updated_on, '[\s\v\x85\pZ]*(000[1-9]|00[1-9]\d|0[1-9]\d\d|[1-9]\d{3})-\d\d-\d\d(([Tt]|[\s\v\x85\pZ])([01]\d|2[0-3]):[0-5]\d(:[0-5]\d(\.\d+)?)?([\s\v\x85\pZ]?([Zz]|UTC|utc|GMT|gmt|[+-](0\d|1[0-4])(:?[0-5]\d)?))?)?[\s\v\x85\pZ]*')
      THEN COALESCE(TRY_CAST(src.updated_on AS DATE), TRY_CAST(LEFT(REGEXP_REPLACE(src.updated_on, '[^-+:.0-9]', '', 'g'), 10) AS DATE))
    END AS updated_on,
    src.updated_on AS _updated_on,
    src.email AS email,
    CASE
      WHEN REGEXP_FULL_MATCH(src.age, '[\s\v\x85\pZ]*[+-]?\d+(\.0*)?[\s\v\x85\pZ]*')
      THEN COALESCE(TRY_CAST(src.age AS BIGINT), TRY_CAST(REGEXP_REPLACE(src.age, '[^!-~]', '', 'g') AS BIGINT))
    END AS age,
    src.age AS _age,
    src.country AS country
  FROM bronze.customers AS src
), tested AS (
  SELECT *,
    age < 0 AS _quality_broke_age_range_min,
    LENGTH(country) > 2 AS _quality_broke_country_length_max
  FROM extracted
), weighed AS (
  SELECT *,
    COALESCE(
      CASE WHEN age IS NULL THEN REGEXP_MATCHES(_age, '[^\s\v\x85\pZ]') END
      OR _quality_broke_age_range_min
      OR CASE WHEN id IS NULL THEN REGEXP_MATCHES(_id, '[^\s\v\x85\pZ]') END
      OR id IS NULL,
      FALSE
    ) AS _quality_refused
  FROM tested
), judged AS (
  SELECT
    id, updated_on, email, age, country,
    MD5(COALESCE(CAST(LENGTH(_age) AS VARCHAR) || ':' || _age, '-')
      || COALESCE(CAST(LENGTH(country) AS VARCHAR) || ':' || country, '-')
      || COALESCE(CAST(LENGTH(email) AS VARCHAR) || ':' || email, '-')
      || COALESCE(CAST(LENGTH(_id) AS VARCHAR) || ':' || _id, '-')
      || COALESCE(CAST(LENGTH(_updated_on) AS VARCHAR) || ':' || _updated_on, '-')) AS _quality_row,
    CASE WHEN TRUE IN (
      CASE WHEN age IS NULL THEN REGEXP_MATCHES(_age, '[^\s\v\x85\pZ]') END,
      _quality_broke_age_range_min,
      _quality_broke_country_length_max,
      CASE WHEN id IS NULL THEN REGEXP_MATCHES(_id, '[^\s\v\x85\pZ]') END,
      id IS NULL
    ) THEN CONCAT_WS(',',
      CASE WHEN CASE WHEN age IS NULL THEN REGEXP_MATCHES(_age, '[^\s\v\x85\pZ]') END THEN 'age_coercible' END,
      CASE WHEN _quality_broke_age_range_min THEN 'age_range_min' END,
      CASE WHEN _quality_broke_country_length_max THEN 'country_length_max' END,
      CASE WHEN CASE WHEN id IS NULL THEN REGEXP_MATCHES(_id, '[^\s\v\x85\pZ]') END THEN 'id_coercible' END,
      CASE WHEN id IS NULL THEN 'id_not_null' END
    ) END AS _quality_own_failed,
    CAST(CASE WHEN CASE WHEN updated_on IS NULL THEN REGEXP_MATCHES(_updated_on, '[^\s\v\x85\pZ]') END THEN 'updated_on_coercible' END AS TEXT) AS _quality_own_blocking,
    _quality_refused,
    CASE WHEN _quality_refused THEN JSON_OBJECT('age', _age, 'country', country, 'email', email, 'id', _id, 'updated_on', _updated_on) END AS _quality_raw
  FROM weighed
), deduped AS (
  SELECT *,
    COALESCE(
      id IS NOT NULL
      AND ROW_NUMBER() OVER (
        PARTITION BY id
        ORDER BY updated_on DESC NULLS LAST, email DESC NULLS LAST, _quality_row DESC NULLS LAST
      ) > 1,
      FALSE
    ) AS _quality_deduped
  FROM judged
), compared AS (
  SELECT *,
    email IS NOT NULL AND COUNT(*) OVER (PARTITION BY email, NOT _quality_deduped) > 1 AS _quality_broke_email_unique
  FROM deduped
), routed AS (
  SELECT *,
    CASE
      WHEN _quality_deduped THEN 'deduped'
      WHEN _quality_refused THEN 'quarantined'
      ELSE 'kept'
    END AS _quality_outcome,
    NULLIF(CONCAT_WS(',',
      _quality_own_failed,
      CAST(CASE WHEN _quality_broke_email_unique THEN 'email_unique' END AS TEXT)
    ), '') AS _quality_failed,
    _quality_own_blocking AS _quality_blocking
  FROM compared
)
SELECT
  id, updated_on, email, age, country, _quality_row, _quality_outcome, _quality_failed,
  _quality_blocking,
  CASE WHEN _quality_outcome = 'quarantined' THEN _quality_raw END AS _quality_raw
FROM routed;

-- before silver.customer
WITH last_build AS (
  SELECT * FROM silver.customer__built AS receipt
), breaches AS (
  SELECT
    _quality_rule AS rule_name,
    'id=' || COALESCE(CAST(id AS TEXT), 'NULL') AS offender,
    1 AS row_count
  FROM silver.customer__staged AS judged_row
  CROSS JOIN UNNEST(STRING_SPLIT(judged_row._quality_blocking, ',')) AS broken(_quality_rule)
  WHERE _quality_blocking IS NOT NULL
    AND (
      (_quality_outcome = 'deduped' AND _quality_rule IN ('updated_on_coercible'))
      OR _quality_outcome IN ('kept', 'quarantined')
    )
  UNION ALL
  SELECT 'max_loss',
    'it has ' || CAST(rows_before AS TEXT) || ' and would have ' || CAST(rows_after AS TEXT)
      || ': look for a source that is short, or rows that are newly rejected or excluded'
      || '; to allow it once, set BLOOMERY_ALLOW_LOSS=customer',
    rows_before - rows_after
  FROM (
    SELECT
      COUNT(*) AS rows_before,
      (SELECT COUNT(*) FROM silver.customer__staged WHERE _quality_outcome = 'kept') AS rows_after,
      EXISTS (SELECT 1 FROM last_build WHERE spec_stamp <> 'd1c3d830d09e3eb6') AS is_edited
    FROM silver.customer AS published
    WHERE valid_to IS NULL
  ) AS counts
  WHERE NOT (FALSE OR FALSE)
    AND rows_before > rows_after
    AND (rows_after = 0 OR (rows_before >= 100 AND rows_after * 2 < rows_before AND NOT is_edited))
  UNION ALL
  SELECT 'stored_rows',
    'only the warehouse holds them, and the new materialization or history drops them'
      || '; to allow it once, set BLOOMERY_ALLOW_LOSS=customer',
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
      FROM silver.customer AS published
      UNION ALL
      SELECT
        CAST(id AS TEXT) AS id,
        -1 AS _quality_surplus, 0 AS _quality_ended
      FROM silver.customer__staged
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
    || ' (' || ARRAY_TO_STRING(MIN_BY(DISTINCT offender, offender, 3), '; ') || ')' AS finding
  FROM breaches
  GROUP BY rule_name
)
SELECT CAST(ERROR('entity ''customer'' is not published: ' || STRING_AGG(finding, '; ' ORDER BY finding)) AS BOOLEAN) AS is_blocked
FROM findings
HAVING COUNT(*) > 0;

-- silver.customer
SELECT
  id, updated_on, email, age, country,
  COALESCE(ARRAY_SORT(STRING_SPLIT(_quality_failed, ',')), CAST([] AS TEXT[])) AS _quality_flags,
  _quality_failed IS NULL AS _quality_ok
FROM silver.customer__staged
WHERE _quality_outcome IN (SELECT 'kept') /* as a join, so rows are written in any order */;

-- check customer__all_coercible
SELECT
  _quality_failed AS rule_name,
  'id=' || COALESCE(CAST(id AS TEXT), 'NULL') AS offender,
  1 AS row_count
FROM silver.customer__staged
WHERE _quality_failed IS NOT NULL
  AND _quality_outcome IN ('kept', 'quarantined')
  AND (
    STRPOS(',' || _quality_failed || ',', ',age_coercible,') > 0
    OR STRPOS(',' || _quality_failed || ',', ',id_coercible,') > 0
  );

-- check customer__age_range_min
SELECT
  _quality_failed AS rule_name,
  'id=' || COALESCE(CAST(id AS TEXT), 'NULL') AS offender,
  1 AS row_count
FROM silver.customer__staged
WHERE _quality_failed IS NOT NULL
  AND _quality_outcome IN ('kept', 'quarantined')
  AND STRPOS(',' || _quality_failed || ',', ',age_range_min,') > 0;

-- check customer__country_length_max
SELECT
  _quality_failed AS rule_name,
  'id=' || COALESCE(CAST(id AS TEXT), 'NULL') AS offender,
  1 AS row_count
FROM silver.customer__staged
WHERE _quality_failed IS NOT NULL
  AND _quality_outcome IN ('kept', 'quarantined')
  AND STRPOS(',' || _quality_failed || ',', ',country_length_max,') > 0;

-- check customer__email_unique
SELECT
  _quality_failed AS rule_name,
  'id=' || COALESCE(CAST(id AS TEXT), 'NULL') AS offender,
  1 AS row_count
FROM silver.customer__staged
WHERE _quality_failed IS NOT NULL
  AND _quality_outcome IN ('kept', 'quarantined')
  AND STRPOS(',' || _quality_failed || ',', ',email_unique,') > 0;

-- check customer__all_not_null
SELECT
  _quality_failed AS rule_name,
  'id=' || COALESCE(CAST(id AS TEXT), 'NULL') AS offender,
  1 AS row_count
FROM silver.customer__staged
WHERE _quality_failed IS NOT NULL
  AND _quality_outcome IN ('kept', 'quarantined')
  AND STRPOS(',' || _quality_failed || ',', ',id_not_null,') > 0;

-- check customer__all_coercible__2
SELECT
  _quality_blocking AS rule_name,
  'id=' || COALESCE(CAST(id AS TEXT), 'NULL') AS offender,
  1 AS row_count
FROM silver.customer__staged
WHERE _quality_blocking IS NOT NULL
  AND _quality_outcome = 'kept'
  AND STRPOS(',' || _quality_blocking || ',', ',updated_on_coercible,') > 0;

-- silver.customer__reject
WITH identified AS (
  SELECT
    CAST('customers' AS TEXT) AS source_relation,
    _quality_row || '-' || CAST(ROW_NUMBER() OVER (PARTITION BY _quality_row) AS TEXT) AS row_identity,
    COALESCE(ARRAY_SORT(STRING_SPLIT(_quality_failed, ',')), CAST([] AS TEXT[])) AS failed_rules,
    JSON_OBJECT('id', id) AS key_values,
    _quality_raw AS raw,
    CAST(NULL AS TEXT) AS _load_id, CAST(NULL AS TIMESTAMP) AS _ingested_at,
    (CURRENT_TIMESTAMP AT TIME ZONE 'UTC') AS last_seen
  FROM silver.customer__staged
  WHERE _quality_outcome = 'quarantined'
), quarantined AS (
  SELECT
    source_relation, row_identity, failed_rules, key_values, raw, _load_id, _ingested_at,
    last_seen,
    MD5(source_relation || ' ' || row_identity) AS reject_id,
    source_relation || '->customer' AS mapping,
    CAST(1 AS BIGINT) AS mapping_version,
    row_identity AS _source_row_id
  FROM identified
), unfound AS (
  SELECT
    reject_id, source_relation, mapping, mapping_version, failed_rules, key_values, raw,
    _load_id, _ingested_at, _source_row_id, first_seen, last_seen, resolved_at
  FROM silver.customer__reject AS known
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
LEFT JOIN silver.customer__reject AS known ON found.reject_id = known.reject_id
UNION ALL
SELECT
  reject_id, source_relation, mapping, mapping_version, failed_rules, key_values, raw,
  _load_id, _ingested_at, _source_row_id, first_seen, last_seen,
  (CURRENT_TIMESTAMP AT TIME ZONE 'UTC') AS resolved_at
FROM unfound;

-- after silver.customer__reject
DELETE FROM silver.customer__reject
WHERE last_seen < ((CURRENT_TIMESTAMP AT TIME ZONE 'UTC') - INTERVAL '90' DAY);

-- gold.mart_data_quality
WITH counted AS (
  SELECT
    entity, mapping, rule, disposition, rows_evaluated, rows_failed, rows_quarantined,
    rows_deduped, rows_excluded
  FROM (
    WITH outcomes AS (
      SELECT
        CAST('customer' AS TEXT) AS judged,
        CAST('customers' AS TEXT) || '->customer' AS read_by,
        _quality_outcome,
        CAST(_quality_failed AS TEXT) AS broken,
        COUNT(*) AS row_count
      FROM silver.customer__staged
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
      ('customer', 'customers->customer', '(entity)', '(entity)'),
      ('customer', 'customers->customer', 'age_coercible', 'quarantine'),
      ('customer', 'customers->customer', 'age_range_min', 'quarantine'),
      ('customer', 'customers->customer', 'country_length_max', 'flag'),
      ('customer', 'customers->customer', 'email_unique', 'flag'),
      ('customer', 'customers->customer', 'id_coercible', 'quarantine'),
      ('customer', 'customers->customer', 'id_not_null', 'quarantine'),
      ('customer', 'customers->customer', 'updated_on_coercible', 'fail')) AS rules(entity, mapping, rule, disposition)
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
  (run_date - CAST(ISODOW(run_date) - 1 AS INT)) AS run_week,
  (run_date - CAST(DAY(run_date) - 1 AS INT)) AS run_month,
  CAST(DATE_TRUNC('QUARTER', run_date) AS DATE) AS run_quarter,
  (run_date - CAST(DAYOFYEAR(run_date) - 1 AS INT)) AS run_year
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
