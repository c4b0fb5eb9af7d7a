-- silver.line__staged
WITH extracted AS (
  SELECT
    CAST(src.body AS VARCHAR) AS _body_text,
    CASE WHEN REGEXP_LIKE(CAST(src.id AS VARCHAR), '^[\t-\r\u0085\p{Z}]*[+-]?[0-9]+([.]0*)?[\t-\r\u0085\p{Z}]*$') THEN TRY_CAST(SPLIT_PART(REGEXP_REPLACE(CAST(src.id AS VARCHAR), '[^!-~]'), '.', 1) AS BIGINT) END AS order_id, src.id AS _id
  FROM bronze.orders AS src
), transformed AS (
  SELECT *,
    CASE WHEN TRY(JSON_PARSE(_body_text)) IS NOT NULL THEN REGEXP_REPLACE(_body_text, '("(?:[^"\\]|\\.)*")|(-?[0-9]+[.eE][-+eE0-9]*)', _m -> COALESCE(_m[1], '"~number~' || _m[2] || '"')) END AS _body_json
  FROM extracted
), with_elements AS (
  SELECT *,
    TRANSFORM(TRY_CAST(JSON_EXTRACT(_body_json, '$["lines"]') AS ARRAY(JSON)), _e -> JSON_FORMAT(_e)) AS _elements,
    CASE WHEN _body_json IS NULL THEN REGEXP_LIKE(_body_text, '[^\t-\r\u0085\p{Z}]') END AS _body_malformed
  FROM transformed
), with_unreadable AS (
  SELECT *,
    COALESCE(
      _body_malformed
      OR CASE WHEN _elements IS NULL THEN REGEXP_REPLACE(COALESCE(JSON_EXTRACT_SCALAR(_body_json, '$["lines"]'), NULLIF(JSON_FORMAT(JSON_EXTRACT(_body_json, '$["lines"]')), 'null')), '^~number~|"~number~([^"]*)"', '$1') IS NOT NULL END,
      FALSE
    ) AS _unreadable
  FROM with_elements
), elements AS (
  SELECT with_unreadable.*,
    _item AS _element,
    _number - 1 AS _position,
    REGEXP_REPLACE(COALESCE(JSON_EXTRACT_SCALAR(_body_json, '$["address"]["city"]'), NULLIF(JSON_FORMAT(JSON_EXTRACT(_body_json, '$["address"]["city"]')), 'null')), '^~number~|"~number~([^"]*)"', '$1') AS city
  FROM with_unreadable
  LEFT JOIN UNNEST(_elements) WITH ORDINALITY AS element(_item, _number) ON TRUE
), with_excluded AS (
  SELECT *,
    COALESCE(_position IS NULL AND NOT _unreadable, FALSE) AS _excluded,
    _position AS position,
    REGEXP_REPLACE(COALESCE(JSON_EXTRACT_SCALAR(_element, '$["quantity"]'), NULLIF(JSON_FORMAT(JSON_EXTRACT(_element, '$["quantity"]')), 'null')), '^~number~|"~number~([^"]*)"', '$1') AS _element_quantity_text
  FROM elements
), with_quantity AS (
  SELECT *,
    CASE WHEN REGEXP_LIKE(CAST(_element_quantity_text AS VARCHAR), '^[\t-\r\u0085\p{Z}]*[+-]?[0-9]+([.]0*)?[\t-\r\u0085\p{Z}]*$') THEN TRY_CAST(SPLIT_PART(REGEXP_REPLACE(CAST(_element_quantity_text AS VARCHAR), '[^!-~]'), '.', 1) AS BIGINT) END AS quantity
  FROM with_excluded
), with_quantity_failed AS (
  SELECT *,
    _unreadable
    OR (quantity IS NULL AND REGEXP_LIKE(_element_quantity_text, '[^\t-\r\u0085\p{Z}]')) AS _quantity_failed
  FROM with_quantity
), judged AS (
  SELECT
    order_id, position, city, quantity,
    CAST(COALESCE(_position, 0) AS BIGINT) AS _quality_position,
    _excluded AS _quality_excluded,
    NULLIF(CONCAT_WS(',',
      CASE WHEN _body_malformed THEN 'city_coercible' END,
      CASE WHEN (order_id IS NULL AND REGEXP_LIKE(_id, '[^\t-\r\u0085\p{Z}]')) THEN 'order_id_coercible' END,
      CASE WHEN order_id IS NULL THEN 'order_id_not_null' END,
      CASE WHEN _unreadable THEN 'position_coercible' END,
      CASE WHEN position IS NULL THEN 'position_not_null' END,
      CASE WHEN _quantity_failed THEN 'quantity_coercible' END
    ), '') AS _quality_own_blocking
  FROM with_quantity_failed
)
SELECT
  order_id, position, city, quantity, _quality_position,
  CASE WHEN _quality_excluded THEN 'excluded' ELSE 'kept' END AS _quality_outcome,
  _quality_own_blocking AS _quality_blocking
FROM judged;

-- before silver.line
WITH last_build AS (
  SELECT * FROM silver.line__built AS receipt
), breaches AS (
  SELECT 'key_unique' AS rule_name,
    'order_id=' || CAST(order_id AS VARCHAR) || ' position=' || CAST(position AS VARCHAR) AS offender,
    COUNT(*) AS row_count
  FROM silver.line__staged
  WHERE _quality_outcome = 'kept' AND order_id IS NOT NULL AND position IS NOT NULL
  GROUP BY order_id, position
  HAVING COUNT(*) > 1
  UNION ALL
  SELECT
    _quality_rule,
    'order_id='
      || COALESCE(CAST(order_id AS VARCHAR), 'NULL')
      || ' position='
      || COALESCE(CAST(position AS VARCHAR), 'NULL'),
    1
  FROM silver.line__staged AS judged_row
  CROSS JOIN UNNEST(SPLIT(judged_row._quality_blocking, ',')) AS broken(_quality_rule)
  WHERE _quality_blocking IS NOT NULL AND _quality_outcome IN ('kept', 'quarantined')
  UNION ALL
  SELECT 'max_loss',
    'it has '
        || CAST(rows_before AS VARCHAR)
        || ' and would have '
        || CAST(rows_after AS VARCHAR)
      || ': look for a source that is short, or rows that are newly rejected or excluded'
      || '; to allow it once, set BLOOMERY_ALLOW_LOSS=line',
    rows_before - rows_after
  FROM (
    SELECT
      COUNT(*) AS rows_before,
      (SELECT COUNT(*) FROM silver.line__staged WHERE _quality_outcome = 'kept') AS rows_after,
      EXISTS (SELECT 1 FROM last_build WHERE spec_stamp <> 'af129de65715a57f') AS is_edited
    FROM silver.line AS published
    WHERE valid_to IS NULL
  ) AS counts
  WHERE NOT (FALSE OR FALSE)
    AND rows_before > rows_after
    AND (rows_after = 0 OR (rows_before >= 100 AND rows_after * 2 < rows_before AND NOT is_edited))
  UNION ALL
  SELECT 'stored_rows',
    'only the warehouse holds them, and the new materialization or history drops them'
      || '; to allow it once, set BLOOMERY_ALLOW_LOSS=line',
    SUM(lost)
  FROM (
    SELECT GREATEST(SUM(_quality_surplus), SUM(_quality_ended)) AS lost
    FROM (
      SELECT
        order_id, position,
        1 AS _quality_surplus,
        CASE
          WHEN EXISTS (SELECT 1 FROM last_build WHERE keeps IN ('observed versions'))
            AND valid_to IS NOT NULL
          THEN 1
          ELSE 0
        END AS _quality_ended
      FROM silver.line AS published
      UNION ALL
      SELECT
        CAST(order_id AS VARCHAR) AS order_id,
        CAST(position AS VARCHAR) AS position,
        -1 AS _quality_surplus, 0 AS _quality_ended
      FROM silver.line__staged
    ) AS both_sides
    WHERE EXISTS (
      SELECT 1
      FROM last_build
      WHERE keeps IN ('observed versions', 'dated versions', 'departed rows')
    )
    GROUP BY order_id, position
  ) AS by_key
  WHERE NOT FALSE
  HAVING SUM(lost) > 0
), findings AS (
  SELECT rule_name || ' fails on ' || CAST(SUM(row_count) AS VARCHAR) || ' row(s)'
    || ' (' || ARRAY_JOIN(MIN_BY(DISTINCT offender, offender, 3), '; ') || ')' AS finding
  FROM breaches
  GROUP BY rule_name
)
SELECT CAST(FAIL('entity ''line'' is not published: '
  || NULLIF(ARRAY_JOIN(ARRAY_SORT(ARRAY_AGG(finding)), '; '), '')) AS BOOLEAN) AS is_blocked
FROM findings
HAVING COUNT(*) > 0;

-- silver.line
SELECT
  order_id, position, city, quantity,
  CAST(ARRAY[] AS ARRAY(VARCHAR)) AS _quality_flags,
  TRUE AS _quality_ok
FROM silver.line__staged
WHERE _quality_outcome = 'kept';

-- check line__key_unique
SELECT 'key_unique' AS rule_name,
  'order_id=' || CAST(order_id AS VARCHAR) || ' position=' || CAST(position AS VARCHAR) AS offender,
  COUNT(*) AS row_count
FROM silver.line
WHERE order_id IS NOT NULL AND position IS NOT NULL
GROUP BY order_id, position
HAVING COUNT(*) > 1;

-- check line__all_coercible
SELECT
  _quality_blocking AS rule_name,
  'order_id='
    || COALESCE(CAST(order_id AS VARCHAR), 'NULL')
    || ' position='
    || COALESCE(CAST(position AS VARCHAR), 'NULL') AS offender,
  1 AS row_count
FROM silver.line__staged
WHERE _quality_blocking IS NOT NULL
  AND _quality_outcome = 'kept'
  AND STRPOS(',' || _quality_blocking || ',', '_coercible,') > 0;

-- check line__all_not_null
SELECT
  _quality_blocking AS rule_name,
  'order_id='
    || COALESCE(CAST(order_id AS VARCHAR), 'NULL')
    || ' position='
    || COALESCE(CAST(position AS VARCHAR), 'NULL') AS offender,
  1 AS row_count
FROM silver.line__staged
WHERE _quality_blocking IS NOT NULL
  AND _quality_outcome = 'kept'
  AND STRPOS(',' || _quality_blocking || ',', '_not_null,') > 0;

-- gold.mart_data_quality
WITH counted AS (
  SELECT
    entity, mapping, rule, disposition, rows_evaluated, rows_failed, rows_quarantined,
    rows_deduped, rows_excluded
  FROM (
    WITH outcomes AS (
      SELECT
        CAST('line' AS VARCHAR) AS judged,
        CAST('orders' AS VARCHAR) || '->line' AS read_by,
        _quality_outcome,
        CAST(NULL AS VARCHAR) AS broken,
        COUNT(*) AS row_count
      FROM silver.line__staged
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
      ('line', 'orders->line', '(entity)', '(entity)'),
      ('line', 'orders->line', 'city_coercible', 'fail'),
      ('line', 'orders->line', 'order_id_coercible', 'fail'),
      ('line', 'orders->line', 'order_id_not_null', 'fail'),
      ('line', 'orders->line', 'position_coercible', 'fail'),
      ('line', 'orders->line', 'position_not_null', 'fail'),
      ('line', 'orders->line', 'quantity_coercible', 'fail')) AS rules(entity, mapping, rule, disposition)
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
