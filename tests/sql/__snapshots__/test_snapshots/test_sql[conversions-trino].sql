-- silver.item__staged
WITH extracted AS (
  SELECT
    CASE WHEN REGEXP_LIKE(CAST(src.id AS VARCHAR), '^[\t-\r\u0085\p{Z}]*[+-]?[0-9]+([.]0*)?[\t-\r\u0085\p{Z}]*$') THEN TRY_CAST(SPLIT_PART(REGEXP_REPLACE(CAST(src.id AS VARCHAR), '[^!-~]'), '.', 1) AS BIGINT) END AS id, src.id AS _id,
    CAST(src.name AS VARCHAR) AS name,
    CASE WHEN REGEXP_LIKE(CAST(src.price AS VARCHAR), '^[\t-\r\u0085\p{Z}]*[+-]?([0-9]+([.][0-9]*)?|[.][0-9]+)([eE][+-]?[0-9]{1,3})?[\t-\r\u0085\p{Z}]*$') THEN TRY_CAST(REGEXP_REPLACE(CAST(src.price AS VARCHAR), '[^!-~]') AS DECIMAL(12,2)) END AS price, src.price AS _price,
    CASE
      WHEN REGEXP_LIKE(CAST(src.weight AS VARCHAR), '^[\t-\r\u0085\p{Z}]*[+-]?([0-9]+([.][0-9]*)?|[.][0-9]+)([eE][+-]?[0-9]{1,3})?[\t-\r\u0085\p{Z}]*$')
        AND IS_FINITE(TRY_CAST(REGEXP_REPLACE(CAST(src.weight AS VARCHAR), '[^!-~]') AS DOUBLE))
      THEN TRY_CAST(REGEXP_REPLACE(CAST(src.weight AS VARCHAR), '[^!-~]') AS DOUBLE)
    END AS weight, src.weight AS _weight,
    CASE
      WHEN LOWER(REGEXP_REPLACE(CAST(src.is_active AS VARCHAR), '^[\t-\r\u0085\p{Z}]+|[\t-\r\u0085\p{Z}]+\z')) IN ('true', 't', 'yes', 'y', '1') THEN TRUE
      WHEN LOWER(REGEXP_REPLACE(CAST(src.is_active AS VARCHAR), '^[\t-\r\u0085\p{Z}]+|[\t-\r\u0085\p{Z}]+\z')) IN ('false', 'f', 'no', 'n', '0') THEN FALSE
    END AS is_active, src.is_active AS _is_active,
    CASE
      WHEN REGEXP_LIKE(CAST(src.listed_on AS VARCHAR), '^[\t-\r\u0085\p{Z}]*[0-9]{4}-[0-9]{2}-[0-9]{2}(([Tt]|[\t-\r\u0085\p{Z}])([01][0-9]|2[0-3]):[0-5][0-9](:[0-5][0-9]([.][0-9]+)?)?([\t-\r\u0085\p{Z}]?([Zz]|UTC|utc|GMT|gmt|[+-](0[0-9]|1[0-4])(:?[0-5][0-9])?))?)?[\t-\r\u0085\p{Z}]*$') AND CAST(src.listed_on AS VARCHAR) NOT LIKE '%0000-__-%'
      THEN TRY_CAST(SUBSTR(REGEXP_REPLACE(CAST(src.listed_on AS VARCHAR), '[^-+:.0-9]|(?<=[.][0-9]{6})[0-9]+'), 1, 10) AS DATE)
    END AS listed_on, src.listed_on AS _listed_on,
    CASE
      WHEN REGEXP_LIKE(CAST(src.updated_at AS VARCHAR), '^[\t-\r\u0085\p{Z}]*[0-9]{4}-[0-9]{2}-[0-9]{2}(([Tt]|[\t-\r\u0085\p{Z}])([01][0-9]|2[0-3]):[0-5][0-9](:[0-5][0-9]([.][0-9]+)?)?([\t-\r\u0085\p{Z}]?([Zz]|UTC|utc|GMT|gmt|[+-](0[0-9]|1[0-4])(:?[0-5][0-9])?))?)?[\t-\r\u0085\p{Z}]*$') AND CAST(src.updated_at AS VARCHAR) NOT LIKE '%0000-__-%' THEN CASE
        WHEN REGEXP_LIKE(CAST(src.updated_at AS VARCHAR), ':.*[+-]')
        THEN CAST(AT_TIMEZONE(TRY_CAST(REGEXP_REPLACE(REGEXP_REPLACE(CAST(src.updated_at AS VARCHAR), '[^-+:.0-9]|(?<=[.][0-9]{6})[0-9]+'), '^(.{10})(.)', '$1 $2') AS TIMESTAMP(6) WITH TIME ZONE), 'UTC') AS TIMESTAMP(6))
        ELSE TRY_CAST(REGEXP_REPLACE(REGEXP_REPLACE(CAST(src.updated_at AS VARCHAR), '[^-+:.0-9]|(?<=[.][0-9]{6})[0-9]+'), '^(.{10})(.)', '$1 $2') AS TIMESTAMP(6))
      END
    END AS updated_at, src.updated_at AS _updated_at,
    CAST(src.details AS VARCHAR) AS _details_text
  FROM bronze.items AS src
), transformed AS (
  SELECT *,
    CASE WHEN TRY(JSON_PARSE(CAST(_details_text AS VARCHAR))) IS NOT NULL THEN CAST(_details_text AS VARCHAR) END AS details
  FROM extracted
)
SELECT
  id, name, price, weight, is_active, listed_on, updated_at, details,
  NULLIF(CONCAT_WS(',',
    CASE WHEN (details IS NULL AND REGEXP_LIKE(_details_text, '[^\t-\r\u0085\p{Z}]')) THEN 'details_coercible' END,
    CASE WHEN (id IS NULL AND REGEXP_LIKE(_id, '[^\t-\r\u0085\p{Z}]')) THEN 'id_coercible' END,
    CASE WHEN id IS NULL THEN 'id_not_null' END,
    CASE WHEN (is_active IS NULL AND REGEXP_LIKE(_is_active, '[^\t-\r\u0085\p{Z}]')) THEN 'is_active_coercible' END,
    CASE WHEN (listed_on IS NULL AND REGEXP_LIKE(_listed_on, '[^\t-\r\u0085\p{Z}]')) THEN 'listed_on_coercible' END,
    CASE WHEN (price IS NULL AND REGEXP_LIKE(_price, '[^\t-\r\u0085\p{Z}]')) THEN 'price_coercible' END,
    CASE WHEN (updated_at IS NULL AND REGEXP_LIKE(_updated_at, '[^\t-\r\u0085\p{Z}]')) THEN 'updated_at_coercible' END,
    CASE WHEN (weight IS NULL AND REGEXP_LIKE(_weight, '[^\t-\r\u0085\p{Z}]')) THEN 'weight_coercible' END
  ), '') AS _quality_blocking
FROM transformed;

-- before silver.item
WITH last_build AS (
  SELECT * FROM silver.item__built AS receipt
), breaches AS (
  SELECT 'key_unique' AS rule_name,
    'id=' || CAST(id AS VARCHAR) AS offender,
    COUNT(*) AS row_count
  FROM silver.item__staged
  WHERE id IS NOT NULL
  GROUP BY id
  HAVING COUNT(*) > 1
  UNION ALL
  SELECT _quality_rule, 'id=' || COALESCE(CAST(id AS VARCHAR), 'NULL'), 1
  FROM silver.item__staged AS judged_row
  CROSS JOIN UNNEST(SPLIT(judged_row._quality_blocking, ',')) AS broken(_quality_rule)
  WHERE _quality_blocking IS NOT NULL
  UNION ALL
  SELECT 'max_loss',
    'it has '
        || CAST(rows_before AS VARCHAR)
        || ' and would have '
        || CAST(rows_after AS VARCHAR)
      || ': look for a source that is short, or rows that are newly rejected or excluded'
      || '; to allow it once, set BLOOMERY_ALLOW_LOSS=item',
    rows_before - rows_after
  FROM (
    SELECT
      COUNT(*) AS rows_before,
      (SELECT COUNT(*) FROM silver.item__staged) AS rows_after,
      EXISTS (SELECT 1 FROM last_build WHERE spec_stamp <> '2f96c7559658145d') AS is_edited
    FROM silver.item AS published
    WHERE valid_to IS NULL
  ) AS counts
  WHERE NOT (FALSE OR FALSE)
    AND rows_before > rows_after
    AND (rows_after = 0 OR (rows_before >= 100 AND rows_after * 2 < rows_before AND NOT is_edited))
  UNION ALL
  SELECT 'stored_rows',
    'only the warehouse holds them, and the new materialization or history drops them'
      || '; to allow it once, set BLOOMERY_ALLOW_LOSS=item',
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
      FROM silver.item AS published
      UNION ALL
      SELECT
        CAST(id AS VARCHAR) AS id,
        -1 AS _quality_surplus, 0 AS _quality_ended
      FROM silver.item__staged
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
SELECT CAST(FAIL('entity ''item'' is not published: '
  || NULLIF(ARRAY_JOIN(ARRAY_SORT(ARRAY_AGG(finding)), '; '), '')) AS BOOLEAN) AS is_blocked
FROM findings
HAVING COUNT(*) > 0;

-- silver.item
SELECT
  id, name, price, weight, is_active, listed_on, updated_at, details,
  CAST(ARRAY[] AS ARRAY(VARCHAR)) AS _quality_flags,
  TRUE AS _quality_ok
FROM silver.item__staged;

-- check item__key_unique
SELECT 'key_unique' AS rule_name,
  'id=' || CAST(id AS VARCHAR) AS offender,
  COUNT(*) AS row_count
FROM silver.item
WHERE id IS NOT NULL
GROUP BY id
HAVING COUNT(*) > 1;

-- check item__all_coercible
SELECT
  _quality_blocking AS rule_name,
  'id=' || COALESCE(CAST(id AS VARCHAR), 'NULL') AS offender,
  1 AS row_count
FROM silver.item__staged
WHERE _quality_blocking IS NOT NULL
  AND STRPOS(',' || _quality_blocking || ',', '_coercible,') > 0;

-- check item__all_not_null
SELECT
  _quality_blocking AS rule_name,
  'id=' || COALESCE(CAST(id AS VARCHAR), 'NULL') AS offender,
  1 AS row_count
FROM silver.item__staged
WHERE _quality_blocking IS NOT NULL
  AND STRPOS(',' || _quality_blocking || ',', ',id_not_null,') > 0;

-- gold.mart_data_quality
WITH counted AS (
  SELECT
    entity, mapping, rule, disposition, rows_evaluated, rows_failed, rows_quarantined,
    rows_deduped, rows_excluded
  FROM (
    WITH outcomes AS (
      SELECT
        CAST('item' AS VARCHAR) AS judged,
        CAST('items' AS VARCHAR) || '->item' AS read_by,
        CAST('kept' AS VARCHAR) AS _quality_outcome, CAST(NULL AS VARCHAR) AS broken,
        COUNT(*) AS row_count
      FROM silver.item__staged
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
      ('item', 'items->item', '(entity)', '(entity)'),
      ('item', 'items->item', 'details_coercible', 'fail'),
      ('item', 'items->item', 'id_coercible', 'fail'),
      ('item', 'items->item', 'id_not_null', 'fail'),
      ('item', 'items->item', 'is_active_coercible', 'fail'),
      ('item', 'items->item', 'listed_on_coercible', 'fail'),
      ('item', 'items->item', 'price_coercible', 'fail'),
      ('item', 'items->item', 'updated_at_coercible', 'fail'),
      ('item', 'items->item', 'weight_coercible', 'fail')) AS rules(entity, mapping, rule, disposition)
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
