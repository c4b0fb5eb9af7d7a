-- silver.item__staged
WITH extracted AS (
  SELECT
    CAST(CASE WHEN src.id ~ '^[ \t-\r\x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]*[+-]?[0-9]+([.]0*)?[ \t-\r\x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]*$' THEN CASE
      WHEN PG_INPUT_IS_VALID(SPLIT_PART(src.id, '.', 1), 'BIGINT') THEN SPLIT_PART(src.id, '.', 1)
      WHEN PG_INPUT_IS_VALID(SPLIT_PART(REGEXP_REPLACE(src.id, '[^!-~]', '', 'g'), '.', 1), 'BIGINT') THEN SPLIT_PART(REGEXP_REPLACE(src.id, '[^!-~]', '', 'g'), '.', 1)
    END END AS BIGINT) AS id, src.id AS _id,
    src."name" AS "name",
    CAST(CASE WHEN src.price ~ '^[ \t-\r\x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]*[+-]?([0-9]+([.][0-9]*)?|[.][0-9]+)([eE][+-]?[0-9]{1,3})?[ \t-\r\x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]*$' THEN CASE
      WHEN PG_INPUT_IS_VALID(src.price, 'DECIMAL(12,2)') THEN src.price
      WHEN PG_INPUT_IS_VALID(REGEXP_REPLACE(src.price, '[^!-~]', '', 'g'), 'DECIMAL(12,2)') THEN REGEXP_REPLACE(src.price, '[^!-~]', '', 'g')
    END END AS DECIMAL(12,2)) AS price, src.price AS _price,
    CAST(CASE WHEN src.weight ~ '^[ \t-\r\x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]*[+-]?([0-9]+([.][0-9]*)?|[.][0-9]+)([eE][+-]?[0-9]{1,3})?[ \t-\r\x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]*$' THEN CASE
      WHEN PG_INPUT_IS_VALID(src.weight, 'DOUBLE PRECISION') THEN src.weight
      WHEN PG_INPUT_IS_VALID(REGEXP_REPLACE(src.weight, '[^!-~]', '', 'g'), 'DOUBLE PRECISION') THEN REGEXP_REPLACE(src.weight, '[^!-~]', '', 'g')
      WHEN ABS(CAST(REGEXP_REPLACE(src.weight, '[^!-~]', '', 'g') AS NUMERIC)) < 1 THEN '0'
    END END AS DOUBLE PRECISION) AS weight, src.weight AS _weight,
    CASE
      WHEN LOWER(BTRIM(src.is_active, UNISTR('\0020\0009\000a\000b\000c\000d\0085\00a0\1680\2028\2029\202f\205f\3000\2000\2001\2002\2003\2004\2005\2006\2007\2008\2009\200a'))) IN ('true', 't', 'yes', 'y', '1') THEN TRUE
      WHEN LOWER(BTRIM(src.is_active, UNISTR('\0020\0009\000a\000b\000c\000d\0085\00a0\1680\2028\2029\202f\205f\3000\2000\2001\2002\2003\2004\2005\2006\2007\2008\2009\200a'))) IN ('false', 'f', 'no', 'n', '0') THEN FALSE
    END AS is_active, src.is_active AS _is_active,
    CAST(CASE
      WHEN src.listed_on ~ '^[0-9]{4}-[0-9]{2}-[0-9]{2}$' THEN CASE WHEN PG_INPUT_IS_VALID(src.listed_on, 'DATE') THEN src.listed_on END
      WHEN src.listed_on ~ '^[ \t-\r\x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]*[0-9]{4}-[0-9]{2}-[0-9]{2}(([Tt]|[ \t-\r\x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000])([01][0-9]|2[0-3]):[0-5][0-9](:[0-5][0-9]([.][0-9]+)?)?([ \t-\r\x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]?([Zz]|UTC|utc|GMT|gmt|[+-](0[0-9]|1[0-4])(:?[0-5][0-9])?))?)?[ \t-\r\x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]*$'
      THEN CASE WHEN PG_INPUT_IS_VALID(LEFT(REGEXP_REPLACE(src.listed_on, '[^-+:.0-9]', '', 'g'), 10), 'DATE') THEN LEFT(REGEXP_REPLACE(src.listed_on, '[^-+:.0-9]', '', 'g'), 10) END
    END AS DATE) AS listed_on, src.listed_on AS _listed_on,
    CASE
      WHEN src.updated_at ~ '^[0-9]{4}-[0-9]{2}-[0-9]{2}([T ]([01][0-9]|2[0-3]):[0-5][0-9](:[0-5][0-9]([.][0-9]+)?)?(Z|[+-](0[0-9]|1[0-4])(:?[0-5][0-9])?)?)?$'
        AND PG_INPUT_IS_VALID(src.updated_at, 'TIMESTAMP') THEN CASE
        WHEN src.updated_at ~ ':.*[+-]' THEN CAST(REGEXP_REPLACE(src.updated_at, '([.][0-9]{6})[0-9]+', '\1') AS TIMESTAMPTZ) AT TIME ZONE 'UTC'
        ELSE CAST(REGEXP_REPLACE(src.updated_at, '([.][0-9]{6})[0-9]+', '\1') AS TIMESTAMP)
      END
      WHEN src.updated_at ~ '^[ \t-\r\x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]*[0-9]{4}-[0-9]{2}-[0-9]{2}(([Tt]|[ \t-\r\x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000])([01][0-9]|2[0-3]):[0-5][0-9](:[0-5][0-9]([.][0-9]+)?)?([ \t-\r\x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]?([Zz]|UTC|utc|GMT|gmt|[+-](0[0-9]|1[0-4])(:?[0-5][0-9])?))?)?[ \t-\r\x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]*$'
        AND PG_INPUT_IS_VALID(OVERLAY(REGEXP_REPLACE(src.updated_at, '[^-+:.0-9]', '', 'g') PLACING ' ' FROM 11 FOR 0), 'TIMESTAMP') THEN CASE
        WHEN src.updated_at ~ ':.*[+-]' THEN CAST(REGEXP_REPLACE(OVERLAY(REGEXP_REPLACE(src.updated_at, '[^-+:.0-9]', '', 'g') PLACING ' ' FROM 11 FOR 0), '([.][0-9]{6})[0-9]+', '\1') AS TIMESTAMPTZ) AT TIME ZONE 'UTC'
        ELSE CAST(REGEXP_REPLACE(OVERLAY(REGEXP_REPLACE(src.updated_at, '[^-+:.0-9]', '', 'g') PLACING ' ' FROM 11 FOR 0), '([.][0-9]{6})[0-9]+', '\1') AS TIMESTAMP)
      END
    END AS updated_at, src.updated_at AS _updated_at,
    src.details AS _details_text
  FROM (
    SELECT
      src.id, src.price, src.weight, src.is_active, src.listed_on, src.updated_at, src."name",
      src.details
    FROM bronze.items AS src
    OFFSET 0
  ) AS src
  OFFSET 0
), transformed AS (
  SELECT *,
    CAST(CASE WHEN PG_INPUT_IS_VALID(_details_text, 'JSONB') THEN _details_text END AS JSONB) AS details
  FROM extracted
  OFFSET 0
)
SELECT
  id, "name", price, weight, is_active, listed_on, updated_at, details,
  CASE WHEN TRUE IN (
    (details IS NULL AND _details_text ~ '[^ \t-\r\x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]'),
    (id IS NULL AND _id ~ '[^ \t-\r\x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]'),
    id IS NULL,
    (is_active IS NULL AND _is_active ~ '[^ \t-\r\x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]'),
    (listed_on IS NULL AND _listed_on ~ '[^ \t-\r\x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]'),
    (price IS NULL AND _price ~ '[^ \t-\r\x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]'),
    (updated_at IS NULL AND _updated_at ~ '[^ \t-\r\x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]'),
    (weight IS NULL AND _weight ~ '[^ \t-\r\x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]')
  ) THEN CONCAT_WS(',',
    CASE WHEN (details IS NULL AND _details_text ~ '[^ \t-\r\x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]') THEN 'details_coercible' END,
    CASE WHEN (id IS NULL AND _id ~ '[^ \t-\r\x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]') THEN 'id_coercible' END,
    CASE WHEN id IS NULL THEN 'id_not_null' END,
    CASE WHEN (is_active IS NULL AND _is_active ~ '[^ \t-\r\x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]') THEN 'is_active_coercible' END,
    CASE WHEN (listed_on IS NULL AND _listed_on ~ '[^ \t-\r\x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]') THEN 'listed_on_coercible' END,
    CASE WHEN (price IS NULL AND _price ~ '[^ \t-\r\x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]') THEN 'price_coercible' END,
    CASE WHEN (updated_at IS NULL AND _updated_at ~ '[^ \t-\r\x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]') THEN 'updated_at_coercible' END,
    CASE WHEN (weight IS NULL AND _weight ~ '[^ \t-\r\x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]') THEN 'weight_coercible' END
  ) END AS _quality_blocking
FROM transformed;

-- before silver.item
WITH last_build AS (
  SELECT * FROM silver.item__built AS receipt
), breaches AS (
  SELECT 'key_unique' AS rule_name,
    'id=' || CAST(id AS TEXT) AS offender,
    COUNT(*) AS row_count
  FROM silver.item__staged
  WHERE id IS NOT NULL
  GROUP BY id
  HAVING COUNT(*) > 1 AND (
    SELECT COUNT(DISTINCT _hash) < COUNT(*)
    FROM (
      SELECT HASH_RECORD_EXTENDED(ROW(_keys.*), 0) AS _hash
      FROM (SELECT id FROM silver.item__staged WHERE id IS NOT NULL) AS _keys OFFSET 0
    ) AS _hashes
  )
  UNION ALL
  SELECT _quality_rule, 'id=' || COALESCE(CAST(id AS TEXT), 'NULL'), 1
  FROM silver.item__staged AS judged_row
  CROSS JOIN UNNEST(STRING_TO_ARRAY(judged_row._quality_blocking, ',')) AS broken(_quality_rule)
  WHERE _quality_blocking IS NOT NULL
  UNION ALL
  SELECT 'max_loss',
    'it has ' || CAST(rows_before AS TEXT) || ' and would have ' || CAST(rows_after AS TEXT)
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
        CAST(id AS TEXT) AS id,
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
SELECT CAST('entity ''item'' is not published: '
  || STRING_AGG(finding, '; ' ORDER BY (finding COLLATE "C")) AS BOOLEAN) AS is_blocked
FROM findings
HAVING COUNT(*) > 0;

-- silver.item
SELECT
  id, "name", price, weight, is_active, listed_on, updated_at, details,
  ARRAY_REMOVE(CAST(ARRAY[] AS TEXT[]), NULL) AS _quality_flags,
  TRUE AS _quality_ok
FROM silver.item__staged;

-- check item__key_unique
SELECT 'key_unique' AS rule_name,
  'id=' || CAST(id AS TEXT) AS offender,
  COUNT(*) AS row_count
FROM silver.item
WHERE id IS NOT NULL
GROUP BY id
HAVING COUNT(*) > 1 AND (
  SELECT COUNT(DISTINCT _hash) < COUNT(*)
  FROM (
    SELECT HASH_RECORD_EXTENDED(ROW(_keys.*), 0) AS _hash
    FROM (SELECT id FROM silver.item WHERE id IS NOT NULL) AS _keys OFFSET 0
  ) AS _hashes
);

-- check item__all_coercible
SELECT
  _quality_blocking AS rule_name,
  'id=' || COALESCE(CAST(id AS TEXT), 'NULL') AS offender,
  1 AS row_count
FROM silver.item__staged
WHERE _quality_blocking IS NOT NULL
  AND STRPOS(',' || _quality_blocking || ',', '_coercible,') > 0;

-- check item__all_not_null
SELECT
  _quality_blocking AS rule_name,
  'id=' || COALESCE(CAST(id AS TEXT), 'NULL') AS offender,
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
        CAST('item' AS TEXT) AS judged,
        CAST('items' AS TEXT) || '->item' AS read_by,
        CAST('kept' AS TEXT) AS _quality_outcome, CAST(NULL AS TEXT) AS broken,
        COUNT(*) AS row_count
      FROM silver.item__staged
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
