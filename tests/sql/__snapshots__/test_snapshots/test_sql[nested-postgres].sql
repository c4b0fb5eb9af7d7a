-- silver.line__staged
WITH extracted AS (
  SELECT
    src.body AS _body_text,
    CAST(CASE WHEN src.id ~ '^[ \t-\r\x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]*[+-]?[0-9]+([.]0*)?[ \t-\r\x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]*$' THEN CASE
      WHEN PG_INPUT_IS_VALID(SPLIT_PART(src.id, '.', 1), 'BIGINT') THEN SPLIT_PART(src.id, '.', 1)
      WHEN PG_INPUT_IS_VALID(SPLIT_PART(REGEXP_REPLACE(src.id, '[^!-~]', '', 'g'), '.', 1), 'BIGINT') THEN SPLIT_PART(REGEXP_REPLACE(src.id, '[^!-~]', '', 'g'), '.', 1)
    END END AS BIGINT) AS order_id, src.id AS _id
  FROM (
    SELECT
      src.id, src.body
    FROM bronze.orders AS src
    OFFSET 0
  ) AS src
  OFFSET 0
), transformed AS (
  SELECT *,
    CASE WHEN PG_INPUT_IS_VALID(_body_text, 'JSONB') THEN CAST(_body_text AS JSON) END AS _body_json
  FROM extracted
  OFFSET 0
), with_elements AS (
  SELECT *,
    CASE WHEN JSON_TYPEOF((_body_json #> CAST(ARRAY['lines'] AS TEXT[]))) = 'array' THEN ARRAY(SELECT JSON_ARRAY_ELEMENTS((_body_json #> CAST(ARRAY['lines'] AS TEXT[])))) END AS _elements,
    CASE WHEN _body_json IS NULL THEN (_body_text ~ '[^ \t-\r\x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]') END AS _body_malformed
  FROM transformed
  OFFSET 0
), with_unreadable AS (
  SELECT *,
    COALESCE(
      _body_malformed
      OR CASE WHEN _elements IS NULL THEN CASE
        WHEN JSON_TYPEOF((_body_json #> CAST(ARRAY['lines'] AS TEXT[]))) IN ('object', 'array')
        THEN REGEXP_REPLACE(CAST((_body_json #> CAST(ARRAY['lines'] AS TEXT[])) AS TEXT), '("(?:[^"\\]|\\.)*")|\s+', '\1', 'g')
        ELSE _body_json #>> CAST(ARRAY['lines'] AS TEXT[])
      END IS NOT NULL END,
      FALSE
    ) AS _unreadable
  FROM with_elements
  OFFSET 0
), elements AS (
  SELECT with_unreadable.*,
    _item AS _element,
    _number - 1 AS _position,
    CASE
      WHEN JSON_TYPEOF((_body_json #> CAST(ARRAY['address', 'city'] AS TEXT[]))) IN ('object', 'array')
      THEN REGEXP_REPLACE(CAST((_body_json #> CAST(ARRAY['address', 'city'] AS TEXT[])) AS TEXT), '("(?:[^"\\]|\\.)*")|\s+', '\1', 'g')
      ELSE _body_json #>> CAST(ARRAY['address', 'city'] AS TEXT[])
    END AS city
  FROM with_unreadable
  LEFT JOIN UNNEST(_elements) WITH ORDINALITY AS element(_item, _number) ON TRUE
  OFFSET 0
), with_excluded AS (
  SELECT *,
    COALESCE(_position IS NULL AND NOT _unreadable, FALSE) AS _excluded,
    _position AS "position",
    CASE
      WHEN JSON_TYPEOF((_element #> CAST(ARRAY['quantity'] AS TEXT[]))) IN ('object', 'array')
      THEN REGEXP_REPLACE(CAST((_element #> CAST(ARRAY['quantity'] AS TEXT[])) AS TEXT), '("(?:[^"\\]|\\.)*")|\s+', '\1', 'g')
      ELSE _element #>> CAST(ARRAY['quantity'] AS TEXT[])
    END AS _element_quantity_text
  FROM elements
  OFFSET 0
), with_quantity AS (
  SELECT *,
    CAST(CASE WHEN _element_quantity_text ~ '^[ \t-\r\x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]*[+-]?[0-9]+([.]0*)?[ \t-\r\x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]*$' THEN CASE
      WHEN PG_INPUT_IS_VALID(SPLIT_PART(_element_quantity_text, '.', 1), 'BIGINT') THEN SPLIT_PART(_element_quantity_text, '.', 1)
      WHEN PG_INPUT_IS_VALID(SPLIT_PART(REGEXP_REPLACE(_element_quantity_text, '[^!-~]', '', 'g'), '.', 1), 'BIGINT') THEN SPLIT_PART(REGEXP_REPLACE(_element_quantity_text, '[^!-~]', '', 'g'), '.', 1)
    END END AS BIGINT) AS quantity
  FROM with_excluded
  OFFSET 0
), with_quantity_failed AS (
  SELECT *,
    _unreadable
    OR (quantity IS NULL AND _element_quantity_text ~ '[^ \t-\r\x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]') AS _quantity_failed
  FROM with_quantity
  OFFSET 0
), judged AS (
  SELECT
    order_id, "position", city, quantity,
    CAST(COALESCE(_position, 0) AS BIGINT) AS _quality_position,
    _excluded AS _quality_excluded,
    CASE WHEN TRUE IN (
      _body_malformed,
      (order_id IS NULL AND _id ~ '[^ \t-\r\x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]'),
      order_id IS NULL,
      _unreadable,
      "position" IS NULL,
      _quantity_failed
    ) THEN CONCAT_WS(',',
      CASE WHEN _body_malformed THEN 'city_coercible' END,
      CASE WHEN (order_id IS NULL AND _id ~ '[^ \t-\r\x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]') THEN 'order_id_coercible' END,
      CASE WHEN order_id IS NULL THEN 'order_id_not_null' END,
      CASE WHEN _unreadable THEN 'position_coercible' END,
      CASE WHEN "position" IS NULL THEN 'position_not_null' END,
      CASE WHEN _quantity_failed THEN 'quantity_coercible' END
    ) END AS _quality_own_blocking
  FROM with_quantity_failed
)
SELECT
  order_id, "position", city, quantity, _quality_position,
  CASE WHEN _quality_excluded THEN 'excluded' ELSE 'kept' END AS _quality_outcome,
  _quality_own_blocking AS _quality_blocking
FROM judged;

-- before silver.line
WITH last_build AS (
  SELECT * FROM silver.line__built AS receipt
), breaches AS (
  SELECT 'key_unique' AS rule_name,
    'order_id=' || CAST(order_id AS TEXT) || ' position=' || CAST("position" AS TEXT) AS offender,
    COUNT(*) AS row_count
  FROM silver.line__staged
  WHERE _quality_outcome = 'kept' AND order_id IS NOT NULL AND "position" IS NOT NULL
  GROUP BY order_id, "position"
  HAVING COUNT(*) > 1 AND (
    SELECT COUNT(DISTINCT _hash) < COUNT(*)
    FROM (
      SELECT HASH_RECORD_EXTENDED(ROW(_keys.*), 0) AS _hash
      FROM (
        SELECT order_id, "position"
        FROM silver.line__staged
        WHERE _quality_outcome = 'kept' AND order_id IS NOT NULL AND "position" IS NOT NULL
      ) AS _keys OFFSET 0
    ) AS _hashes
  )
  UNION ALL
  SELECT
    _quality_rule,
    'order_id='
      || COALESCE(CAST(order_id AS TEXT), 'NULL')
      || ' position='
      || COALESCE(CAST("position" AS TEXT), 'NULL'),
    1
  FROM silver.line__staged AS judged_row
  CROSS JOIN UNNEST(STRING_TO_ARRAY(judged_row._quality_blocking, ',')) AS broken(_quality_rule)
  WHERE _quality_blocking IS NOT NULL AND _quality_outcome IN ('kept', 'quarantined')
  UNION ALL
  SELECT 'max_loss',
    'it has ' || CAST(rows_before AS TEXT) || ' and would have ' || CAST(rows_after AS TEXT)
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
        order_id, "position",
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
        CAST(order_id AS TEXT) AS order_id,
        CAST("position" AS TEXT) AS "position",
        -1 AS _quality_surplus, 0 AS _quality_ended
      FROM silver.line__staged
    ) AS both_sides
    WHERE EXISTS (
      SELECT 1
      FROM last_build
      WHERE keeps IN ('observed versions', 'dated versions', 'departed rows')
    )
    GROUP BY order_id, "position"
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
SELECT CAST('entity ''line'' is not published: '
  || STRING_AGG(finding, '; ' ORDER BY (finding COLLATE "C")) AS BOOLEAN) AS is_blocked
FROM findings
HAVING COUNT(*) > 0;

-- silver.line
SELECT
  order_id, "position", city, quantity,
  ARRAY_REMOVE(CAST(ARRAY[] AS TEXT[]), NULL) AS _quality_flags,
  TRUE AS _quality_ok
FROM silver.line__staged
WHERE _quality_outcome = 'kept';

-- check line__key_unique
SELECT 'key_unique' AS rule_name,
  'order_id=' || CAST(order_id AS TEXT) || ' position=' || CAST("position" AS TEXT) AS offender,
  COUNT(*) AS row_count
FROM silver.line
WHERE order_id IS NOT NULL AND "position" IS NOT NULL
GROUP BY order_id, "position"
HAVING COUNT(*) > 1 AND (
  SELECT COUNT(DISTINCT _hash) < COUNT(*)
  FROM (
    SELECT HASH_RECORD_EXTENDED(ROW(_keys.*), 0) AS _hash
    FROM (
      SELECT order_id, "position"
      FROM silver.line
      WHERE order_id IS NOT NULL AND "position" IS NOT NULL
    ) AS _keys OFFSET 0
  ) AS _hashes
);

-- check line__all_coercible
SELECT
  _quality_blocking AS rule_name,
  'order_id='
    || COALESCE(CAST(order_id AS TEXT), 'NULL')
    || ' position='
    || COALESCE(CAST("position" AS TEXT), 'NULL') AS offender,
  1 AS row_count
FROM silver.line__staged
WHERE _quality_blocking IS NOT NULL
  AND _quality_outcome = 'kept'
  AND STRPOS(',' || _quality_blocking || ',', '_coercible,') > 0;

-- check line__all_not_null
SELECT
  _quality_blocking AS rule_name,
  'order_id='
    || COALESCE(CAST(order_id AS TEXT), 'NULL')
    || ' position='
    || COALESCE(CAST("position" AS TEXT), 'NULL') AS offender,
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
        CAST('line' AS TEXT) AS judged,
        CAST('orders' AS TEXT) || '->line' AS read_by,
        _quality_outcome,
        CAST(NULL AS TEXT) AS broken,
        COUNT(*) AS row_count
      FROM silver.line__staged
      GROUP BY _quality_outcome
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
