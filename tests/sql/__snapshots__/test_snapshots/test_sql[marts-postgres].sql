-- silver.shop__staged
WITH extracted AS (
  SELECT src.code AS code, src.city AS city
  FROM (
    SELECT
      src.code, src.city
    FROM bronze.shops AS src
    OFFSET 0
  ) AS src
  OFFSET 0
)
SELECT
  code, city,
  CAST(CASE WHEN code IS NULL THEN 'code_not_null' END AS TEXT) AS _quality_blocking
FROM extracted;

-- before silver.shop
WITH last_build AS (
  SELECT * FROM silver.shop__built AS receipt
), breaches AS (
  SELECT 'key_unique' AS rule_name,
    'code=' || code AS offender,
    COUNT(*) AS row_count
  FROM silver.shop__staged
  WHERE code IS NOT NULL
  GROUP BY code
  HAVING COUNT(*) > 1 AND (
    SELECT COUNT(DISTINCT _hash) < COUNT(*)
    FROM (
      SELECT HASH_RECORD_EXTENDED(ROW(_keys.*), 0) AS _hash
      FROM (SELECT code FROM silver.shop__staged WHERE code IS NOT NULL) AS _keys OFFSET 0
    ) AS _hashes
  )
  UNION ALL
  SELECT _quality_rule, 'code=' || COALESCE(code, 'NULL'), 1
  FROM silver.shop__staged AS judged_row
  CROSS JOIN UNNEST(STRING_TO_ARRAY(judged_row._quality_blocking, ',')) AS broken(_quality_rule)
  WHERE _quality_blocking IS NOT NULL
  UNION ALL
  SELECT 'max_loss',
    'it has ' || CAST(rows_before AS TEXT) || ' and would have ' || CAST(rows_after AS TEXT)
      || ': look for a source that is short, or rows that are newly rejected or excluded'
      || '; to allow it once, set BLOOMERY_ALLOW_LOSS=shop',
    rows_before - rows_after
  FROM (
    SELECT
      COUNT(*) AS rows_before,
      (SELECT COUNT(*) FROM silver.shop__staged) AS rows_after,
      EXISTS (SELECT 1 FROM last_build WHERE spec_stamp <> 'ede2153c7b408e98') AS is_edited
    FROM silver.shop AS published
    WHERE valid_to IS NULL
  ) AS counts
  WHERE NOT (FALSE OR FALSE)
    AND rows_before > rows_after
    AND (rows_after = 0 OR (rows_before >= 100 AND rows_after * 2 < rows_before AND NOT is_edited))
  UNION ALL
  SELECT 'stored_rows',
    'only the warehouse holds them, and the new materialization or history drops them'
      || '; to allow it once, set BLOOMERY_ALLOW_LOSS=shop',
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
      FROM silver.shop AS published
      UNION ALL
      SELECT
        CAST(code AS TEXT) AS code,
        -1 AS _quality_surplus, 0 AS _quality_ended
      FROM silver.shop__staged
    ) AS both_sides
    WHERE EXISTS (
      SELECT 1
      FROM last_build
      WHERE keeps IN ('observed versions', 'dated versions', 'departed rows')
    )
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
SELECT CAST('entity ''shop'' is not published: '
  || STRING_AGG(finding, '; ' ORDER BY (finding COLLATE "C")) AS BOOLEAN) AS is_blocked
FROM findings
HAVING COUNT(*) > 0;

-- silver.shop
SELECT
  code, city,
  ARRAY_REMOVE(CAST(ARRAY[] AS TEXT[]), NULL) AS _quality_flags,
  TRUE AS _quality_ok
FROM silver.shop__staged;

-- check shop__key_unique
SELECT 'key_unique' AS rule_name,
  'code=' || code AS offender,
  COUNT(*) AS row_count
FROM silver.shop
WHERE code IS NOT NULL
GROUP BY code
HAVING COUNT(*) > 1 AND (
  SELECT COUNT(DISTINCT _hash) < COUNT(*)
  FROM (
    SELECT HASH_RECORD_EXTENDED(ROW(_keys.*), 0) AS _hash
    FROM (SELECT code FROM silver.shop WHERE code IS NOT NULL) AS _keys OFFSET 0
  ) AS _hashes
);

-- check shop__all_not_null
SELECT
  _quality_blocking AS rule_name,
  'code=' || COALESCE(code, 'NULL') AS offender,
  1 AS row_count
FROM silver.shop__staged
WHERE _quality_blocking IS NOT NULL
  AND STRPOS(',' || _quality_blocking || ',', ',code_not_null,') > 0;

-- silver.visit__staged
WITH extracted AS (
  SELECT
    src.code AS code,
    src.shop_code AS shop_code,
    CAST(CASE
      WHEN src.day ~ '^[0-9]{4}-[0-9]{2}-[0-9]{2}$' THEN CASE WHEN PG_INPUT_IS_VALID(src.day, 'DATE') THEN src.day END
      WHEN src.day ~ '^[ \t-\r\x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]*[0-9]{4}-[0-9]{2}-[0-9]{2}(([Tt]|[ \t-\r\x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000])([01][0-9]|2[0-3]):[0-5][0-9](:[0-5][0-9]([.][0-9]+)?)?([ \t-\r\x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]?([Zz]|UTC|utc|GMT|gmt|[+-](0[0-9]|1[0-4])(:?[0-5][0-9])?))?)?[ \t-\r\x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]*$'
      THEN CASE WHEN PG_INPUT_IS_VALID(LEFT(REGEXP_REPLACE(src.day, '[^-+:.0-9]', '', 'g'), 10), 'DATE') THEN LEFT(REGEXP_REPLACE(src.day, '[^-+:.0-9]', '', 'g'), 10) END
    END AS DATE) AS day, src.day AS _day,
    CAST(CASE WHEN src.minutes ~ '^[ \t-\r\x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]*[+-]?[0-9]+([.]0*)?[ \t-\r\x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]*$' THEN CASE
      WHEN PG_INPUT_IS_VALID(SPLIT_PART(src.minutes, '.', 1), 'BIGINT') THEN SPLIT_PART(src.minutes, '.', 1)
      WHEN PG_INPUT_IS_VALID(SPLIT_PART(REGEXP_REPLACE(src.minutes, '[^!-~]', '', 'g'), '.', 1), 'BIGINT') THEN SPLIT_PART(REGEXP_REPLACE(src.minutes, '[^!-~]', '', 'g'), '.', 1)
    END END AS BIGINT) AS minutes, src.minutes AS _minutes
  FROM (
    SELECT
      src.day, src.minutes, src.code, src.shop_code
    FROM bronze.visits AS src
    OFFSET 0
  ) AS src
  OFFSET 0
)
SELECT
  code, shop_code, day, minutes,
  CASE WHEN TRUE IN (
    code IS NULL,
    (day IS NULL AND _day ~ '[^ \t-\r\x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]'),
    (minutes IS NULL AND _minutes ~ '[^ \t-\r\x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]')
  ) THEN CONCAT_WS(',',
    CASE WHEN code IS NULL THEN 'code_not_null' END,
    CASE WHEN (day IS NULL AND _day ~ '[^ \t-\r\x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]') THEN 'day_coercible' END,
    CASE WHEN (minutes IS NULL AND _minutes ~ '[^ \t-\r\x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]') THEN 'minutes_coercible' END
  ) END AS _quality_blocking
FROM extracted;

-- before silver.visit
WITH last_build AS (
  SELECT * FROM silver.visit__built AS receipt
), breaches AS (
  SELECT 'key_unique' AS rule_name,
    'code=' || code AS offender,
    COUNT(*) AS row_count
  FROM silver.visit__staged
  WHERE code IS NOT NULL
  GROUP BY code
  HAVING COUNT(*) > 1 AND (
    SELECT COUNT(DISTINCT _hash) < COUNT(*)
    FROM (
      SELECT HASH_RECORD_EXTENDED(ROW(_keys.*), 0) AS _hash
      FROM (SELECT code FROM silver.visit__staged WHERE code IS NOT NULL) AS _keys OFFSET 0
    ) AS _hashes
  )
  UNION ALL
  SELECT _quality_rule, 'code=' || COALESCE(code, 'NULL'), 1
  FROM silver.visit__staged AS judged_row
  CROSS JOIN UNNEST(STRING_TO_ARRAY(judged_row._quality_blocking, ',')) AS broken(_quality_rule)
  WHERE _quality_blocking IS NOT NULL
  UNION ALL
  SELECT 'max_loss',
    'it has ' || CAST(rows_before AS TEXT) || ' and would have ' || CAST(rows_after AS TEXT)
      || ': look for a source that is short, or rows that are newly rejected or excluded'
      || '; to allow it once, set BLOOMERY_ALLOW_LOSS=visit',
    rows_before - rows_after
  FROM (
    SELECT
      COUNT(*) AS rows_before,
      (SELECT COUNT(*) FROM silver.visit__staged) AS rows_after,
      EXISTS (SELECT 1 FROM last_build WHERE spec_stamp <> 'efa1a11e6188a8ca') AS is_edited
    FROM silver.visit AS published
    WHERE valid_to IS NULL
  ) AS counts
  WHERE NOT (FALSE OR FALSE)
    AND rows_before > rows_after
    AND (rows_after = 0 OR (rows_before >= 100 AND rows_after * 2 < rows_before AND NOT is_edited))
  UNION ALL
  SELECT 'stored_rows',
    'only the warehouse holds them, and the new materialization or history drops them'
      || '; to allow it once, set BLOOMERY_ALLOW_LOSS=visit',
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
      FROM silver.visit AS published
      UNION ALL
      SELECT
        CAST(code AS TEXT) AS code,
        -1 AS _quality_surplus, 0 AS _quality_ended
      FROM silver.visit__staged
    ) AS both_sides
    WHERE EXISTS (
      SELECT 1
      FROM last_build
      WHERE keeps IN ('observed versions', 'dated versions', 'departed rows')
    )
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
SELECT CAST('entity ''visit'' is not published: '
  || STRING_AGG(finding, '; ' ORDER BY (finding COLLATE "C")) AS BOOLEAN) AS is_blocked
FROM findings
HAVING COUNT(*) > 0;

-- silver.visit
SELECT
  code, shop_code, day, minutes,
  ARRAY_REMOVE(CAST(ARRAY[] AS TEXT[]), NULL) AS _quality_flags,
  TRUE AS _quality_ok
FROM silver.visit__staged;

-- check visit__key_unique
SELECT 'key_unique' AS rule_name,
  'code=' || code AS offender,
  COUNT(*) AS row_count
FROM silver.visit
WHERE code IS NOT NULL
GROUP BY code
HAVING COUNT(*) > 1 AND (
  SELECT COUNT(DISTINCT _hash) < COUNT(*)
  FROM (
    SELECT HASH_RECORD_EXTENDED(ROW(_keys.*), 0) AS _hash
    FROM (SELECT code FROM silver.visit WHERE code IS NOT NULL) AS _keys OFFSET 0
  ) AS _hashes
);

-- check visit__all_not_null
SELECT
  _quality_blocking AS rule_name,
  'code=' || COALESCE(code, 'NULL') AS offender,
  1 AS row_count
FROM silver.visit__staged
WHERE _quality_blocking IS NOT NULL
  AND STRPOS(',' || _quality_blocking || ',', ',code_not_null,') > 0;

-- check visit__all_coercible
SELECT
  _quality_blocking AS rule_name,
  'code=' || COALESCE(code, 'NULL') AS offender,
  1 AS row_count
FROM silver.visit__staged
WHERE _quality_blocking IS NOT NULL
  AND STRPOS(',' || _quality_blocking || ',', '_coercible,') > 0;

-- gold.mart_visits
SELECT
  visit.code, visit.shop_code, visit.day, visit.minutes,
  shop_of_.code AS shop_of_code,
  shop_of_.city AS shop_of_city,
  visit.day AS visited_day,
  CAST(DATE_TRUNC('WEEK', CAST(visit.day AS TIMESTAMP)) AS DATE) AS visited_week,
  CAST(DATE_TRUNC('MONTH', CAST(visit.day AS TIMESTAMP)) AS DATE) AS visited_month,
  CAST(DATE_TRUNC('QUARTER', CAST(visit.day AS TIMESTAMP)) AS DATE) AS visited_quarter,
  CAST(DATE_TRUNC('YEAR', CAST(visit.day AS TIMESTAMP)) AS DATE) AS visited_year
FROM silver.visit AS visit
LEFT JOIN silver.shop AS shop_of_ ON visit.shop_code = shop_of_.code;

-- gold.mart_monthly
SELECT
  visited_month,
  CAST(SUM(minutes) AS BIGINT) AS total_minutes
FROM gold.mart_visits
GROUP BY visited_month;

-- gold.mart_data_quality
WITH counted AS (
  SELECT
    entity, mapping, rule, disposition, rows_evaluated, rows_failed, rows_quarantined,
    rows_deduped, rows_excluded
  FROM (
    WITH outcomes AS (
      SELECT
        CAST('shop' AS TEXT) AS judged,
        CAST('shops' AS TEXT) || '->shop' AS read_by,
        CAST('kept' AS TEXT) AS _quality_outcome, CAST(NULL AS TEXT) AS broken,
        COUNT(*) AS row_count
      FROM silver.shop__staged
      UNION ALL
      SELECT
        CAST('visit' AS TEXT) AS judged,
        CAST('visits' AS TEXT) || '->visit' AS read_by,
        CAST('kept' AS TEXT) AS _quality_outcome, CAST(NULL AS TEXT) AS broken,
        COUNT(*) AS row_count
      FROM silver.visit__staged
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
      ('shop', 'shops->shop', '(entity)', '(entity)'),
      ('shop', 'shops->shop', 'code_not_null', 'fail'),
      ('visit', 'visits->visit', '(entity)', '(entity)'),
      ('visit', 'visits->visit', 'code_not_null', 'fail'),
      ('visit', 'visits->visit', 'day_coercible', 'fail'),
      ('visit', 'visits->visit', 'minutes_coercible', 'fail')) AS rules(entity, mapping, rule, disposition)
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

-- gold.dim_date
SELECT
  date_day,
  CAST(DATE_TRUNC('WEEK', CAST(date_day AS TIMESTAMP)) AS DATE) AS date_week,
  CAST(DATE_TRUNC('MONTH', CAST(date_day AS TIMESTAMP)) AS DATE) AS date_month,
  CAST(DATE_TRUNC('QUARTER', CAST(date_day AS TIMESTAMP)) AS DATE) AS date_quarter,
  CAST(DATE_TRUNC('YEAR', CAST(date_day AS TIMESTAMP)) AS DATE) AS date_year
FROM (SELECT CAST('1970-01-01' AS DATE) + _n AS date_day FROM GENERATE_SERIES(0, CAST('2069-12-31' AS DATE) - CAST('1970-01-01' AS DATE)) AS _days(_n)) AS days;
