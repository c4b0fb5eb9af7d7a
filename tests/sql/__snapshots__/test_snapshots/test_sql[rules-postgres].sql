-- silver.customer__staged
WITH extracted AS (
  SELECT
    CAST(CASE WHEN src.id ~ '^[ \t-\r\x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]*[+-]?[0-9]+([.]0*)?[ \t-\r\x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]*$' THEN CASE
      WHEN PG_INPUT_IS_VALID(SPLIT_PART(src.id, '.', 1), 'BIGINT') THEN SPLIT_PART(src.id, '.', 1)
      WHEN PG_INPUT_IS_VALID(SPLIT_PART(REGEXP_REPLACE(src.id, '[^!-~]', '', 'g'), '.', 1), 'BIGINT') THEN SPLIT_PART(REGEXP_REPLACE(src.id, '[^!-~]', '', 'g'), '.', 1)
    END END AS BIGINT) AS id,
    src.id AS _id,
    CAST(CASE
      WHEN src.updated_on ~ '^[0-9]{4}-[0-9]{2}-[0-9]{2}$' THEN CASE WHEN PG_INPUT_IS_VALID(src.updated_on, 'DATE') THEN src.updated_on END
      WHEN src.updated_on ~ '^[ \t-\r\x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]*[0-9]{4}-[0-9]{2}-[0-9]{2}(([Tt]|[ \t-\r\x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000])([01][0-9]|2[0-3]):[0-5][0-9](:[0-5][0-9]([.][0-9]+)?)?([ \t-\r\x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]?([Zz]|UTC|utc|GMT|gmt|[+-](0[0-9]|1[0-4])(:?[0-5][0-9])?))?)?[ \t-\r\x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]*$'
      THEN CASE WHEN PG_INPUT_IS_VALID(LEFT(REGEXP_REPLACE(src.updated_on, '[^-+:.0-9]', '', 'g'), 10), 'DATE') THEN LEFT(REGEXP_REPLACE(src.updated_on, '[^-+:.0-9]', '', 'g'), 10) END
    END AS DATE) AS updated_on,
    src.updated_on AS _updated_on,
    src.email AS email,
    CAST(CASE WHEN src.age ~ '^[ \t-\r\x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]*[+-]?[0-9]+([.]0*)?[ \t-\r\x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]*$' THEN CASE
      WHEN PG_INPUT_IS_VALID(SPLIT_PART(src.age, '.', 1), 'BIGINT') THEN SPLIT_PART(src.age, '.', 1)
      WHEN PG_INPUT_IS_VALID(SPLIT_PART(REGEXP_REPLACE(src.age, '[^!-~]', '', 'g'), '.', 1), 'BIGINT') THEN SPLIT_PART(REGEXP_REPLACE(src.age, '[^!-~]', '', 'g'), '.', 1)
    END END AS BIGINT) AS age,
    src.age AS _age,
    src.country AS country
  FROM (
    SELECT
      src.id, src.updated_on, src.age, src.email, src.country
    FROM bronze.customers AS src
    OFFSET 0
  ) AS src
  OFFSET 0
), tested AS (
  SELECT *,
    age < 0 AS _quality_broke_age_range_min,
    CAST(LENGTH(country) AS BIGINT) > 2 AS _quality_broke_country_length_max
  FROM extracted
), weighed AS (
  SELECT *,
    COALESCE(
      (age IS NULL AND _age ~ '[^ \t-\r\x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]')
      OR _quality_broke_age_range_min
      OR (id IS NULL AND _id ~ '[^ \t-\r\x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]')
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
      (age IS NULL AND _age ~ '[^ \t-\r\x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]'),
      _quality_broke_age_range_min,
      _quality_broke_country_length_max,
      (id IS NULL AND _id ~ '[^ \t-\r\x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]'),
      id IS NULL
    ) THEN CONCAT_WS(',',
      CASE WHEN (age IS NULL AND _age ~ '[^ \t-\r\x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]') THEN 'age_coercible' END,
      CASE WHEN _quality_broke_age_range_min THEN 'age_range_min' END,
      CASE WHEN _quality_broke_country_length_max THEN 'country_length_max' END,
      CASE WHEN (id IS NULL AND _id ~ '[^ \t-\r\x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]') THEN 'id_coercible' END,
      CASE WHEN id IS NULL THEN 'id_not_null' END
    ) END AS _quality_own_failed,
    CAST(CASE WHEN (updated_on IS NULL AND _updated_on ~ '[^ \t-\r\x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]') THEN 'updated_on_coercible' END AS TEXT) AS _quality_own_blocking,
    _quality_refused,
    CASE WHEN _quality_refused THEN JSONB_BUILD_OBJECT('age', _age, 'country', country, 'email', email, 'id', _id, 'updated_on', _updated_on) END AS _quality_raw
  FROM weighed
  OFFSET 0
), deduped AS (
  SELECT *,
    COALESCE(
      id IS NOT NULL
      AND ROW_NUMBER() OVER (
        PARTITION BY id
        ORDER BY
          updated_on DESC NULLS LAST,
          (email COLLATE "C") DESC NULLS LAST,
          (_quality_row COLLATE "C") DESC NULLS LAST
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
  CROSS JOIN UNNEST(STRING_TO_ARRAY(judged_row._quality_blocking, ',')) AS broken(_quality_rule)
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
SELECT CAST('entity ''customer'' is not published: '
  || STRING_AGG(finding, '; ' ORDER BY (finding COLLATE "C")) AS BOOLEAN) AS is_blocked
FROM findings
HAVING COUNT(*) > 0;

-- silver.customer
SELECT
  id, updated_on, email, age, country,
  COALESCE(
    CASE WHEN STRING_TO_ARRAY(_quality_failed, ',') IS NOT NULL THEN ARRAY(SELECT _name FROM UNNEST(STRING_TO_ARRAY(_quality_failed, ',')) AS _names(_name) ORDER BY _name COLLATE "C") END,
    ARRAY_REMOVE(CAST(ARRAY[] AS TEXT[]), NULL)
  ) AS _quality_flags,
  _quality_failed IS NULL AS _quality_ok
FROM silver.customer__staged
WHERE _quality_outcome = 'kept';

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
    COALESCE(
      CASE WHEN STRING_TO_ARRAY(_quality_failed, ',') IS NOT NULL THEN ARRAY(SELECT _name FROM UNNEST(STRING_TO_ARRAY(_quality_failed, ',')) AS _names(_name) ORDER BY _name COLLATE "C") END,
      ARRAY_REMOVE(CAST(ARRAY[] AS TEXT[]), NULL)
    ) AS failed_rules,
    JSONB_BUILD_OBJECT('id', id) AS key_values,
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
