-- silver.sale__staged
WITH extracted AS (
  SELECT
    src.channel AS _channel_text,
    src.id AS _id_text,
    src.status AS _status_text,
    CASE
      WHEN src.sold_at ~ '^[0-9]{4}-[0-9]{2}-[0-9]{2}([T ]([01][0-9]|2[0-3]):[0-5][0-9](:[0-5][0-9]([.][0-9]+)?)?(Z|[+-](0[0-9]|1[0-4])(:?[0-5][0-9])?)?)?$'
        AND PG_INPUT_IS_VALID(src.sold_at, 'TIMESTAMP') THEN CASE
        WHEN src.sold_at ~ ':.*[+-]' THEN CAST(REGEXP_REPLACE(src.sold_at, '([.][0-9]{6})[0-9]+', '\1') AS TIMESTAMPTZ) AT TIME ZONE 'UTC'
        ELSE CAST(REGEXP_REPLACE(src.sold_at, '([.][0-9]{6})[0-9]+', '\1') AS TIMESTAMP)
      END
      WHEN src.sold_at ~ '^[ \t-\r\x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]*[0-9]{4}-[0-9]{2}-[0-9]{2}(([Tt]|[ \t-\r\x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000])([01][0-9]|2[0-3]):[0-5][0-9](:[0-5][0-9]([.][0-9]+)?)?([ \t-\r\x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]?([Zz]|UTC|utc|GMT|gmt|[+-](0[0-9]|1[0-4])(:?[0-5][0-9])?))?)?[ \t-\r\x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]*$'
        AND PG_INPUT_IS_VALID(OVERLAY(REGEXP_REPLACE(src.sold_at, '[^-+:.0-9]', '', 'g') PLACING ' ' FROM 11 FOR 0), 'TIMESTAMP') THEN CASE
        WHEN src.sold_at ~ ':.*[+-]' THEN CAST(REGEXP_REPLACE(OVERLAY(REGEXP_REPLACE(src.sold_at, '[^-+:.0-9]', '', 'g') PLACING ' ' FROM 11 FOR 0), '([.][0-9]{6})[0-9]+', '\1') AS TIMESTAMPTZ) AT TIME ZONE 'UTC'
        ELSE CAST(REGEXP_REPLACE(OVERLAY(REGEXP_REPLACE(src.sold_at, '[^-+:.0-9]', '', 'g') PLACING ' ' FROM 11 FOR 0), '([.][0-9]{6})[0-9]+', '\1') AS TIMESTAMP)
      END
    END AS _sold_at_timestamp, src.sold_at AS _sold_at,
    src.sold_at AS _sold_at_text,
    CAST(CASE WHEN src.pence ~ '^[ \t-\r\x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]*[+-]?[0-9]+([.]0*)?[ \t-\r\x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]*$' THEN CASE
      WHEN PG_INPUT_IS_VALID(SPLIT_PART(src.pence, '.', 1), 'BIGINT') THEN SPLIT_PART(src.pence, '.', 1)
      WHEN PG_INPUT_IS_VALID(SPLIT_PART(REGEXP_REPLACE(src.pence, '[^!-~]', '', 'g'), '.', 1), 'BIGINT') THEN SPLIT_PART(REGEXP_REPLACE(src.pence, '[^!-~]', '', 'g'), '.', 1)
    END END AS BIGINT) AS _pence_int, src.pence AS _pence
  FROM (
    SELECT
      src.sold_at, src.pence, src.channel, src.id, src.status
    FROM bronze.sales AS src
    OFFSET 0
  ) AS src
  OFFSET 0
), transformed AS (
  SELECT *,
    COALESCE(_channel_text = 'test', FALSE) AS _excluded,
    CASE WHEN STARTS_WITH(_id_text, 'S') THEN SUBSTRING(_id_text, LENGTH('S') + 1) ELSE _id_text END AS _id_strip_prefix,
    CASE
      WHEN LOWER(COALESCE('ÉIİ', BTRIM(_status_text, UNISTR('\0020\0009\000a\000b\000c\000d\0085\00a0\1680\2028\2029\202f\205f\3000\2000\2001\2002\2003\2004\2005\2006\2007\2008\2009\200a')))) = 'éii' THEN LOWER(BTRIM(_status_text, UNISTR('\0020\0009\000a\000b\000c\000d\0085\00a0\1680\2028\2029\202f\205f\3000\2000\2001\2002\2003\2004\2005\2006\2007\2008\2009\200a')))
      ELSE TO_JSON(LOWER(TRANSLATE(BTRIM(_status_text, UNISTR('\0020\0009\000a\000b\000c\000d\0085\00a0\1680\2028\2029\202f\205f\3000\2000\2001\2002\2003\2004\2005\2006\2007\2008\2009\200a')), 'İΣ', 'iσ') COLLATE "und-x-icu")) #>> CAST(ARRAY[] AS TEXT[])
    END AS _status_lower,
    CAST(CASE
      WHEN (_sold_at_text ~ ':.*[ZzTt+-]') THEN _sold_at_timestamp
      ELSE ((_sold_at_timestamp AT TIME ZONE 'Europe/Oslo') AT TIME ZONE 'UTC')
    END AS TIMESTAMP) AS sold_at
  FROM extracted
  OFFSET 0
), with_id AS (
  SELECT *,
    CAST(CASE WHEN _id_strip_prefix ~ '^[ \t-\r\x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]*[+-]?[0-9]+([.]0*)?[ \t-\r\x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]*$' THEN CASE
      WHEN PG_INPUT_IS_VALID(SPLIT_PART(_id_strip_prefix, '.', 1), 'BIGINT') THEN SPLIT_PART(_id_strip_prefix, '.', 1)
      WHEN PG_INPUT_IS_VALID(SPLIT_PART(REGEXP_REPLACE(_id_strip_prefix, '[^!-~]', '', 'g'), '.', 1), 'BIGINT') THEN SPLIT_PART(REGEXP_REPLACE(_id_strip_prefix, '[^!-~]', '', 'g'), '.', 1)
    END END AS BIGINT) AS id,
    CASE _status_lower WHEN 'canceled' THEN 'cancelled' ELSE _status_lower END AS status,
    CASE WHEN NOT _excluded THEN _pence_int END AS _price_parse
  FROM transformed
  OFFSET 0
), with_price_divide AS (
  SELECT *,
    CAST(CAST(_price_parse AS NUMERIC(120, 80)) / NULLIF(100, 0) AS NUMERIC(38, 9)) AS _price_divide
  FROM with_id
  OFFSET 0
), with_price AS (
  SELECT *,
    CASE WHEN ABS(ROUND(_price_divide, 2)) < 1e10 THEN CAST(_price_divide AS NUMERIC(12, 2)) END AS price
  FROM with_price_divide
  OFFSET 0
), with_price_failed AS (
  SELECT *,
    (_pence_int IS NULL AND _pence ~ '[^ \t-\r\x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]')
    OR (price IS NULL AND _price_divide IS NOT NULL) AS _price_failed,
    price = 0 AS is_free
  FROM with_price
  OFFSET 0
), judged AS (
  SELECT
    id, status, sold_at, price, is_free,
    _excluded AS _quality_excluded,
    CASE WHEN TRUE IN (
      (id IS NULL AND _id_strip_prefix ~ '[^ \t-\r\x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]'),
      id IS NULL,
      _price_failed,
      (_sold_at_timestamp IS NULL AND _sold_at ~ '[^ \t-\r\x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]')
    ) THEN CONCAT_WS(',',
      CASE WHEN (id IS NULL AND _id_strip_prefix ~ '[^ \t-\r\x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]') THEN 'id_coercible' END,
      CASE WHEN id IS NULL THEN 'id_not_null' END,
      CASE WHEN _price_failed THEN 'price_coercible' END,
      CASE WHEN (_sold_at_timestamp IS NULL AND _sold_at ~ '[^ \t-\r\x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]') THEN 'sold_at_coercible' END
    ) END AS _quality_own_blocking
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
    'id=' || CAST(id AS TEXT) AS offender,
    COUNT(*) AS row_count
  FROM silver.sale__staged
  WHERE _quality_outcome = 'kept' AND id IS NOT NULL
  GROUP BY id
  HAVING COUNT(*) > 1 AND (
    SELECT COUNT(DISTINCT _hash) < COUNT(*)
    FROM (
      SELECT HASH_RECORD_EXTENDED(ROW(_keys.*), 0) AS _hash
      FROM (SELECT id FROM silver.sale__staged WHERE _quality_outcome = 'kept' AND id IS NOT NULL) AS _keys OFFSET 0
    ) AS _hashes
  )
  UNION ALL
  SELECT _quality_rule, 'id=' || COALESCE(CAST(id AS TEXT), 'NULL'), 1
  FROM silver.sale__staged AS judged_row
  CROSS JOIN UNNEST(STRING_TO_ARRAY(judged_row._quality_blocking, ',')) AS broken(_quality_rule)
  WHERE _quality_blocking IS NOT NULL AND _quality_outcome IN ('kept', 'quarantined')
  UNION ALL
  SELECT 'max_loss',
    'it has ' || CAST(rows_before AS TEXT) || ' and would have ' || CAST(rows_after AS TEXT)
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
        CAST(id AS TEXT) AS id,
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
SELECT CAST('entity ''sale'' is not published: '
  || STRING_AGG(finding, '; ' ORDER BY (finding COLLATE "C")) AS BOOLEAN) AS is_blocked
FROM findings
HAVING COUNT(*) > 0;

-- silver.sale
SELECT
  id, status, sold_at, price, is_free,
  ARRAY_REMOVE(CAST(ARRAY[] AS TEXT[]), NULL) AS _quality_flags,
  TRUE AS _quality_ok
FROM silver.sale__staged
WHERE _quality_outcome = 'kept';

-- check sale__key_unique
SELECT 'key_unique' AS rule_name,
  'id=' || CAST(id AS TEXT) AS offender,
  COUNT(*) AS row_count
FROM silver.sale
WHERE id IS NOT NULL
GROUP BY id
HAVING COUNT(*) > 1 AND (
  SELECT COUNT(DISTINCT _hash) < COUNT(*)
  FROM (
    SELECT HASH_RECORD_EXTENDED(ROW(_keys.*), 0) AS _hash
    FROM (SELECT id FROM silver.sale WHERE id IS NOT NULL) AS _keys OFFSET 0
  ) AS _hashes
);

-- check sale__all_coercible
SELECT
  _quality_blocking AS rule_name,
  'id=' || COALESCE(CAST(id AS TEXT), 'NULL') AS offender,
  1 AS row_count
FROM silver.sale__staged
WHERE _quality_blocking IS NOT NULL
  AND _quality_outcome = 'kept'
  AND STRPOS(',' || _quality_blocking || ',', '_coercible,') > 0;

-- check sale__all_not_null
SELECT
  _quality_blocking AS rule_name,
  'id=' || COALESCE(CAST(id AS TEXT), 'NULL') AS offender,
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
        CAST('sale' AS TEXT) AS judged,
        CAST('sales' AS TEXT) || '->sale' AS read_by,
        _quality_outcome,
        CAST(NULL AS TEXT) AS broken,
        COUNT(*) AS row_count
      FROM silver.sale__staged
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
