-- silver.sale__staged
WITH extracted AS (
  SELECT
    CAST(src.channel AS VARCHAR) AS _channel_text,
    CAST(src.id AS VARCHAR) AS _id_text,
    CAST(src.status AS VARCHAR) AS _status_text,
    CASE
      WHEN REGEXP_LIKE(CAST(src.sold_at AS VARCHAR), '^[\t-\r\u0085\p{Z}]*[0-9]{4}-[0-9]{2}-[0-9]{2}(([Tt]|[\t-\r\u0085\p{Z}])([01][0-9]|2[0-3]):[0-5][0-9](:[0-5][0-9]([.][0-9]+)?)?([\t-\r\u0085\p{Z}]?([Zz]|UTC|utc|GMT|gmt|[+-](0[0-9]|1[0-4])(:?[0-5][0-9])?))?)?[\t-\r\u0085\p{Z}]*$') AND CAST(src.sold_at AS VARCHAR) NOT LIKE '%0000-__-%' THEN CASE
        WHEN REGEXP_LIKE(CAST(src.sold_at AS VARCHAR), ':.*[+-]')
        THEN CAST(AT_TIMEZONE(TRY_CAST(REGEXP_REPLACE(REGEXP_REPLACE(CAST(src.sold_at AS VARCHAR), '[^-+:.0-9]|(?<=[.][0-9]{6})[0-9]+'), '^(.{10})(.)', '$1 $2') AS TIMESTAMP(6) WITH TIME ZONE), 'UTC') AS TIMESTAMP(6))
        ELSE TRY_CAST(REGEXP_REPLACE(REGEXP_REPLACE(CAST(src.sold_at AS VARCHAR), '[^-+:.0-9]|(?<=[.][0-9]{6})[0-9]+'), '^(.{10})(.)', '$1 $2') AS TIMESTAMP(6))
      END
    END AS _sold_at_timestamp, src.sold_at AS _sold_at,
    CAST(src.sold_at AS VARCHAR) AS _sold_at_text,
    CASE WHEN REGEXP_LIKE(CAST(src.pence AS VARCHAR), '^[\t-\r\u0085\p{Z}]*[+-]?[0-9]+([.]0*)?[\t-\r\u0085\p{Z}]*$') THEN TRY_CAST(SPLIT_PART(REGEXP_REPLACE(CAST(src.pence AS VARCHAR), '[^!-~]'), '.', 1) AS BIGINT) END AS _pence_int, src.pence AS _pence
  FROM bronze.sales AS src
), transformed AS (
  SELECT *,
    COALESCE(_channel_text = 'test', FALSE) AS _excluded,
    CASE WHEN STARTS_WITH(_id_text, 'S') THEN SUBSTRING(_id_text, LENGTH('S') + 1) ELSE _id_text END AS _id_strip_prefix,
    LOWER(REGEXP_REPLACE(_status_text, '^[\t-\r\u0085\p{Z}]+|[\t-\r\u0085\p{Z}]+\z')) AS _status_lower,
    CAST(CASE
      WHEN REGEXP_LIKE(_sold_at_text, ':.*[ZzTt+-]') THEN _sold_at_timestamp
      ELSE CAST(AT_TIMEZONE(IF(
        CAST(WITH_TIMEZONE(_sold_at_timestamp + INTERVAL '3' HOUR, 'Europe/Oslo') - INTERVAL '3' HOUR AS TIMESTAMP(6)) = _sold_at_timestamp,
        WITH_TIMEZONE(_sold_at_timestamp + INTERVAL '3' HOUR, 'Europe/Oslo') - INTERVAL '3' HOUR,
        WITH_TIMEZONE(_sold_at_timestamp, 'Europe/Oslo')
      ), 'UTC') AS TIMESTAMP(6))
    END AS TIMESTAMP(6)) AS sold_at
  FROM extracted
), with_id AS (
  SELECT *,
    CASE WHEN REGEXP_LIKE(CAST(_id_strip_prefix AS VARCHAR), '^[\t-\r\u0085\p{Z}]*[+-]?[0-9]+([.]0*)?[\t-\r\u0085\p{Z}]*$') THEN TRY_CAST(SPLIT_PART(REGEXP_REPLACE(CAST(_id_strip_prefix AS VARCHAR), '[^!-~]'), '.', 1) AS BIGINT) END AS id,
    CASE _status_lower WHEN 'canceled' THEN 'cancelled' ELSE _status_lower END AS status,
    CASE WHEN NOT _excluded THEN _pence_int END AS _price_parse
  FROM transformed
), with_price_divide AS (
  SELECT *,
    (CAST(_price_parse AS DECIMAL(38, 9)) / NULLIF(100, 0)) AS _price_divide
  FROM with_id
), with_price AS (
  SELECT *, TRY_CAST(_price_divide AS DECIMAL(12, 2)) AS price FROM with_price_divide
), with_price_failed AS (
  SELECT *,
    (_pence_int IS NULL AND REGEXP_LIKE(_pence, '[^\t-\r\u0085\p{Z}]'))
    OR (price IS NULL AND _price_divide IS NOT NULL) AS _price_failed,
    price = 0 AS is_free
  FROM with_price
), judged AS (
  SELECT
    id, status, sold_at, price, is_free,
    _excluded AS _quality_excluded,
    NULLIF(CONCAT_WS(',',
      CASE WHEN (id IS NULL AND REGEXP_LIKE(_id_strip_prefix, '[^\t-\r\u0085\p{Z}]')) THEN 'id_coercible' END,
      CASE WHEN id IS NULL THEN 'id_not_null' END,
      CASE WHEN _price_failed THEN 'price_coercible' END,
      CASE WHEN (_sold_at_timestamp IS NULL AND REGEXP_LIKE(_sold_at, '[^\t-\r\u0085\p{Z}]')) THEN 'sold_at_coercible' END
    ), '') AS _quality_own_blocking
  FROM with_price_failed
)
SELECT
  id, status, sold_at, price, is_free,
  CASE WHEN _quality_excluded THEN 'excluded' ELSE 'kept' END AS _quality_outcome,
  _quality_own_blocking AS _quality_blocking
FROM judged;

-- before silver.sale
WITH last_build AS (
  SELECT * FROM silver.sale__built AS receipt
), breaches AS (
  SELECT 'key_unique' AS rule_name,
    'id=' || CAST(id AS VARCHAR) AS offender,
    COUNT(*) AS row_count
  FROM silver.sale__staged
  WHERE _quality_outcome = 'kept' AND id IS NOT NULL
  GROUP BY id
  HAVING COUNT(*) > 1
  UNION ALL
  SELECT _quality_rule, 'id=' || COALESCE(CAST(id AS VARCHAR), 'NULL'), 1
  FROM silver.sale__staged AS judged_row
  CROSS JOIN UNNEST(SPLIT(judged_row._quality_blocking, ',')) AS broken(_quality_rule)
  WHERE _quality_blocking IS NOT NULL AND _quality_outcome IN ('kept', 'quarantined')
  UNION ALL
  SELECT 'max_loss',
    'it has '
        || CAST(rows_before AS VARCHAR)
        || ' and would have '
        || CAST(rows_after AS VARCHAR)
      || ': look for a source that is short, or rows that are newly rejected or excluded'
      || '; to allow it once, set BLOOMERY_ALLOW_LOSS=sale',
    rows_before - rows_after
  FROM (
    SELECT
      COUNT(*) AS rows_before,
      (SELECT COUNT(*) FROM silver.sale__staged WHERE _quality_outcome = 'kept') AS rows_after,
      EXISTS (SELECT 1 FROM last_build WHERE spec_stamp <> 'f4d46ddabe7b6858') AS is_edited
    FROM silver.sale AS published
    WHERE valid_to IS NULL
  ) AS counts
  WHERE NOT (FALSE OR FALSE)
    AND rows_before > rows_after
    AND (rows_after = 0 OR (rows_before >= 100 AND rows_after * 2 < rows_before AND NOT is_edited))
  UNION ALL
  SELECT 'stored_rows',
    'only the warehouse holds them, and the new materialization or history drops them'
      || '; to allow it once, set BLOOMERY_ALLOW_LOSS=sale',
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
      FROM silver.sale AS published
      UNION ALL
      SELECT
        CAST(id AS VARCHAR) AS id,
        -1 AS _quality_surplus, 0 AS _quality_ended
      FROM silver.sale__staged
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
SELECT CAST(FAIL('entity ''sale'' is not published: '
  || NULLIF(ARRAY_JOIN(ARRAY_SORT(ARRAY_AGG(finding)), '; '), '')) AS BOOLEAN) AS is_blocked
FROM findings
HAVING COUNT(*) > 0;

-- silver.sale
SELECT
  id, status, sold_at, price, is_free,
  CAST(ARRAY[] AS ARRAY(VARCHAR)) AS _quality_flags,
  TRUE AS _quality_ok
FROM silver.sale__staged
WHERE _quality_outcome = 'kept';

-- check sale__key_unique
SELECT 'key_unique' AS rule_name,
  'id=' || CAST(id AS VARCHAR) AS offender,
  COUNT(*) AS row_count
FROM silver.sale
WHERE id IS NOT NULL
GROUP BY id
HAVING COUNT(*) > 1;

-- check sale__all_coercible
SELECT
  _quality_blocking AS rule_name,
  'id=' || COALESCE(CAST(id AS VARCHAR), 'NULL') AS offender,
  1 AS row_count
FROM silver.sale__staged
WHERE _quality_blocking IS NOT NULL
  AND _quality_outcome = 'kept'
  AND STRPOS(',' || _quality_blocking || ',', '_coercible,') > 0;

-- check sale__all_not_null
SELECT
  _quality_blocking AS rule_name,
  'id=' || COALESCE(CAST(id AS VARCHAR), 'NULL') AS offender,
  1 AS row_count
FROM silver.sale__staged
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
        CAST('sale' AS VARCHAR) AS judged,
        CAST('sales' AS VARCHAR) || '->sale' AS read_by,
        _quality_outcome,
        CAST(NULL AS VARCHAR) AS broken,
        COUNT(*) AS row_count
      FROM silver.sale__staged
      GROUP BY _quality_outcome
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
      ('sale', 'sales->sale', '(entity)', '(entity)'),
      ('sale', 'sales->sale', 'id_coercible', 'fail'),
      ('sale', 'sales->sale', 'id_not_null', 'fail'),
      ('sale', 'sales->sale', 'price_coercible', 'fail'),
      ('sale', 'sales->sale', 'sold_at_coercible', 'fail')) AS rules(entity, mapping, rule, disposition)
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
