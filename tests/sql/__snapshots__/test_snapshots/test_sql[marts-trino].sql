-- silver.shop__staged
WITH extracted AS (
  SELECT
    CAST(src.code AS VARCHAR) AS code,
    CAST(src.city AS VARCHAR) AS city
  FROM bronze.shops AS src
)
SELECT
  code, city,
  CAST(CASE WHEN code IS NULL THEN 'code_not_null' END AS VARCHAR) AS _quality_blocking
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
  HAVING COUNT(*) > 1
  UNION ALL
  SELECT _quality_rule, 'code=' || COALESCE(code, 'NULL'), 1
  FROM silver.shop__staged AS judged_row
  CROSS JOIN UNNEST(SPLIT(judged_row._quality_blocking, ',')) AS broken(_quality_rule)
  WHERE _quality_blocking IS NOT NULL
  UNION ALL
  SELECT 'max_loss',
    'it has '
        || CAST(rows_before AS VARCHAR)
        || ' and would have '
        || CAST(rows_after AS VARCHAR)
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
        CAST(code AS VARCHAR) AS code,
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
  SELECT rule_name || ' fails on ' || CAST(SUM(row_count) AS VARCHAR) || ' row(s)'
    || ' (' || ARRAY_JOIN(MIN_BY(DISTINCT offender, offender, 3), '; ') || ')' AS finding
  FROM breaches
  GROUP BY rule_name
)
SELECT CAST(FAIL('entity ''shop'' is not published: '
  || NULLIF(ARRAY_JOIN(ARRAY_SORT(ARRAY_AGG(finding)), '; '), '')) AS BOOLEAN) AS is_blocked
FROM findings
HAVING COUNT(*) > 0;

-- silver.shop
SELECT
  code, city,
  CAST(ARRAY[] AS ARRAY(VARCHAR)) AS _quality_flags,
  TRUE AS _quality_ok
FROM silver.shop__staged;

-- check shop__key_unique
SELECT 'key_unique' AS rule_name,
  'code=' || code AS offender,
  COUNT(*) AS row_count
FROM silver.shop
WHERE code IS NOT NULL
GROUP BY code
HAVING COUNT(*) > 1;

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
    CAST(src.code AS VARCHAR) AS code,
    CAST(src.shop_code AS VARCHAR) AS shop_code,
    CASE
      WHEN REGEXP_LIKE(CAST(src.day AS VARCHAR), '^[\t-\r\u0085\p{Z}]*[0-9]{4}-[0-9]{2}-[0-9]{2}(([Tt]|[\t-\r\u0085\p{Z}])([01][0-9]|2[0-3]):[0-5][0-9](:[0-5][0-9]([.][0-9]+)?)?([\t-\r\u0085\p{Z}]?([Zz]|UTC|utc|GMT|gmt|[+-](0[0-9]|1[0-4])(:?[0-5][0-9])?))?)?[\t-\r\u0085\p{Z}]*$') AND CAST(src.day AS VARCHAR) NOT LIKE '%0000-__-%'
      THEN TRY_CAST(SUBSTR(REGEXP_REPLACE(CAST(src.day AS VARCHAR), '[^-+:.0-9]|(?<=[.][0-9]{6})[0-9]+'), 1, 10) AS DATE)
    END AS day, src.day AS _day,
    CASE WHEN REGEXP_LIKE(CAST(src.minutes AS VARCHAR), '^[\t-\r\u0085\p{Z}]*[+-]?[0-9]+([.]0*)?[\t-\r\u0085\p{Z}]*$') THEN TRY_CAST(SPLIT_PART(REGEXP_REPLACE(CAST(src.minutes AS VARCHAR), '[^!-~]'), '.', 1) AS BIGINT) END AS minutes, src.minutes AS _minutes
  FROM bronze.visits AS src
)
SELECT
  code, shop_code, day, minutes,
  NULLIF(CONCAT_WS(',',
    CASE WHEN code IS NULL THEN 'code_not_null' END,
    CASE WHEN (day IS NULL AND REGEXP_LIKE(_day, '[^\t-\r\u0085\p{Z}]')) THEN 'day_coercible' END,
    CASE WHEN (minutes IS NULL AND REGEXP_LIKE(_minutes, '[^\t-\r\u0085\p{Z}]')) THEN 'minutes_coercible' END
  ), '') AS _quality_blocking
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
  HAVING COUNT(*) > 1
  UNION ALL
  SELECT _quality_rule, 'code=' || COALESCE(code, 'NULL'), 1
  FROM silver.visit__staged AS judged_row
  CROSS JOIN UNNEST(SPLIT(judged_row._quality_blocking, ',')) AS broken(_quality_rule)
  WHERE _quality_blocking IS NOT NULL
  UNION ALL
  SELECT 'max_loss',
    'it has '
        || CAST(rows_before AS VARCHAR)
        || ' and would have '
        || CAST(rows_after AS VARCHAR)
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
        CAST(code AS VARCHAR) AS code,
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
  SELECT rule_name || ' fails on ' || CAST(SUM(row_count) AS VARCHAR) || ' row(s)'
    || ' (' || ARRAY_JOIN(MIN_BY(DISTINCT offender, offender, 3), '; ') || ')' AS finding
  FROM breaches
  GROUP BY rule_name
)
SELECT CAST(FAIL('entity ''visit'' is not published: '
  || NULLIF(ARRAY_JOIN(ARRAY_SORT(ARRAY_AGG(finding)), '; '), '')) AS BOOLEAN) AS is_blocked
FROM findings
HAVING COUNT(*) > 0;

-- silver.visit
SELECT
  code, shop_code, day, minutes,
  CAST(ARRAY[] AS ARRAY(VARCHAR)) AS _quality_flags,
  TRUE AS _quality_ok
FROM silver.visit__staged;

-- check visit__key_unique
SELECT 'key_unique' AS rule_name,
  'code=' || code AS offender,
  COUNT(*) AS row_count
FROM silver.visit
WHERE code IS NOT NULL
GROUP BY code
HAVING COUNT(*) > 1;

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
  CAST(DATE_TRUNC('WEEK', visit.day) AS DATE) AS visited_week,
  CAST(DATE_TRUNC('MONTH', visit.day) AS DATE) AS visited_month,
  CAST(DATE_TRUNC('QUARTER', visit.day) AS DATE) AS visited_quarter,
  CAST(DATE_TRUNC('YEAR', visit.day) AS DATE) AS visited_year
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
        CAST('shop' AS VARCHAR) AS judged,
        CAST('shops' AS VARCHAR) || '->shop' AS read_by,
        CAST('kept' AS VARCHAR) AS _quality_outcome, CAST(NULL AS VARCHAR) AS broken,
        COUNT(*) AS row_count
      FROM silver.shop__staged
      UNION ALL
      SELECT
        CAST('visit' AS VARCHAR) AS judged,
        CAST('visits' AS VARCHAR) || '->visit' AS read_by,
        CAST('kept' AS VARCHAR) AS _quality_outcome, CAST(NULL AS VARCHAR) AS broken,
        COUNT(*) AS row_count
      FROM silver.visit__staged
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

-- gold.dim_date
SELECT
  date_day,
  CAST(DATE_TRUNC('WEEK', date_day) AS DATE) AS date_week,
  CAST(DATE_TRUNC('MONTH', date_day) AS DATE) AS date_month,
  CAST(DATE_TRUNC('QUARTER', date_day) AS DATE) AS date_quarter,
  CAST(DATE_TRUNC('YEAR', date_day) AS DATE) AS date_year
FROM (
  SELECT DATE_ADD('DAY', _thousands + _n, _first) AS date_day
  FROM (
    SELECT _first, DATE_DIFF('DAY', _first, CAST('2069-12-31' AS DATE)) AS _days FROM (SELECT CAST('1970-01-01' AS DATE) AS _first) AS _start
  ) AS _span
  CROSS JOIN UNNEST(SEQUENCE(0, GREATEST(_days, 0), 1000)) AS _blocks(_thousands)
  CROSS JOIN UNNEST(SEQUENCE(0, 999)) AS _offsets(_n)
  WHERE _thousands + _n <= _days
) AS days;
