-- silver.item__staged
WITH extracted AS (
  SELECT
    CASE
      WHEN REGEXP_FULL_MATCH(src.id, '[\s\v\x85\pZ]*[+-]?\d+(\.0*)?[\s\v\x85\pZ]*')
      THEN COALESCE(TRY_CAST(src.id AS BIGINT), TRY_CAST(REGEXP_REPLACE(src.id, '[^!-~]', '', 'g') AS BIGINT))
    END AS id, src.id AS _id,
    src.name AS name,
    CASE
      WHEN REGEXP_FULL_MATCH(src.price, ' *[+-]?(\d+(\.\d*)?|\.\d+) *') THEN TRY_CAST(src.price AS DECIMAL(12,2))
      WHEN REGEXP_FULL_MATCH(src.price, '[\s\v\x85\pZ]*[+-]?(\d+(\.\d*)?|\.\d+)([eE][+-]?\d{1,3})?[\s\v\x85\pZ]*') THEN TRY_CAST(
        REGEXP_EXTRACT(src.price, '^[^\d]*(-)', 1) || REGEXP_REPLACE(REPEAT('0', 39) || RPAD(
          REGEXP_REPLACE(src.price, '[eE].*|\D', '', 'g'),
          CAST(LENGTH(REGEXP_REPLACE(src.price, '[.eE].*|\D', '', 'g')) AS INT)
          + COALESCE(TRY_CAST(REGEXP_EXTRACT(src.price, '[eE]([-+\d]+)', 1) AS INT), 0) + 39, '0'
        ), '.{39}$', '.\0') AS DECIMAL(12,2))
    END AS price, src.price AS _price,
    CASE
      WHEN REGEXP_FULL_MATCH(src.weight, '[\s\v\x85\pZ]*[+-]?(\d+(\.\d*)?|\.\d+)([eE][+-]?\d{1,3})?[\s\v\x85\pZ]*')
      THEN COALESCE(IF(ISFINITE(TRY_CAST(src.weight AS DOUBLE)), TRY_CAST(src.weight AS DOUBLE), NULL), IF(ISFINITE(TRY_CAST(REGEXP_REPLACE(src.weight, '[^!-~]', '', 'g') AS DOUBLE)), TRY_CAST(REGEXP_REPLACE(src.weight, '[^!-~]', '', 'g') AS DOUBLE), NULL))
    END AS weight, src.weight AS _weight,
    CASE
      WHEN REGEXP_FULL_MATCH(LOWER(src.is_active), '[\s\v\x85\pZ]*(true|t|yes|y|1)[\s\v\x85\pZ]*') THEN TRUE
      WHEN REGEXP_FULL_MATCH(LOWER(src.is_active), '[\s\v\x85\pZ]*(false|f|no|n|0)[\s\v\x85\pZ]*') THEN FALSE
    END AS is_active, src.is_active AS _is_active,
    CASE
      WHEN REGEXP_FULL_MATCH(src.listed_on, '[\s\v\x85\pZ]*(000[1-9]|00[1-9]\d|0[1-9]\d\d|[1-9]\d{3})-\d\d-\d\d(([Tt]|[\s\v\x85\pZ])([01]\d|2[0-3]):[0-5]\d(:[0-5]\d(\.\d+)?)?([\s\v\x85\pZ]?([Zz]|UTC|utc|GMT|gmt|[+-](0\d|1[0-4])(:?[0-5]\d)?))?)?[\s\v\x85\pZ]*')
      THEN COALESCE(TRY_CAST(src.listed_on AS DATE), TRY_CAST(LEFT(REGEXP_REPLACE(src.listed_on, '[^-+:.0-9]', '', 'g'), 10) AS DATE))
    END AS listed_on, src.listed_on AS _listed_on,
    CASE
      WHEN REGEXP_FULL_MATCH(src.updated_at, '[\s\v\x85\pZ]*(000[1-9]|00[1-9]\d|0[1-9]\d\d|[1-9]\d{3})-\d\d-\d\d(([Tt]|[\s\v\x85\pZ])([01]\d|2[0-3]):[0-5]\d(:[0-5]\d(\.\d+)?)?([\s\v\x85\pZ]?([Zz]|UTC|utc|GMT|gmt|[+-](0\d|1[0-4])(:?[0-5]\d)?))?)?[\s\v\x85\pZ]*')
      THEN IF(
        REGEXP_MATCHES(src.updated_at, ':.*[+-]'),
        MAKE_TIMESTAMP(EPOCH_US(COALESCE(
          TRY_CAST(IF(REGEXP_MATCHES(src.updated_at, ':\d\d[.\d]*[+-]'), src.updated_at, NULL) AS TIMESTAMPTZ),
          TRY_CAST(REGEXP_REPLACE(
            REGEXP_REPLACE(REGEXP_REPLACE(src.updated_at, '[^-+:.0-9]', '', 'g'), '^(.{10}..:..)([+-])', '\1:00\2'), '^.{10}', '\0 '
          ) AS TIMESTAMPTZ)
        ))),
        COALESCE(
          TRY_CAST(src.updated_at AS TIMESTAMP),
          TRY_CAST(RTRIM(REGEXP_REPLACE(REGEXP_REPLACE(src.updated_at, '[^-+:.0-9]', '', 'g'), '^.{10}', '\0 ')) AS TIMESTAMP)
        )
      )
    END AS updated_at, src.updated_at AS _updated_at,
    src.details AS _details_text
  FROM bronze.items AS src
), transformed AS (
  SELECT *,
    CASE WHEN JSON_VALID(_details_text) AND NOT REGEXP_MATCHES(_details_text, '^(?:"(?:[^"\\]|\\.)*"|[^"])*(,\s*[]}]|[Nn][Aa]|[Ii])') THEN CAST(_details_text AS JSON) END AS details
  FROM extracted
)
SELECT
  id, name, price, weight, is_active, listed_on, updated_at, details,
  CASE WHEN TRUE IN (
    CASE WHEN details IS NULL THEN REGEXP_MATCHES(_details_text, '[^\s\v\x85\pZ]') END,
    CASE WHEN id IS NULL THEN REGEXP_MATCHES(_id, '[^\s\v\x85\pZ]') END,
    id IS NULL,
    CASE WHEN is_active IS NULL THEN REGEXP_MATCHES(_is_active, '[^\s\v\x85\pZ]') END,
    CASE WHEN listed_on IS NULL THEN REGEXP_MATCHES(_listed_on, '[^\s\v\x85\pZ]') END,
    CASE WHEN price IS NULL THEN REGEXP_MATCHES(_price, '[^\s\v\x85\pZ]') END,
    CASE WHEN updated_at IS NULL THEN REGEXP_MATCHES(_updated_at, '[^\s\v\x85\pZ]') END,
    CASE WHEN weight IS NULL THEN REGEXP_MATCHES(_weight, '[^\s\v\x85\pZ]') END
  ) THEN CONCAT_WS(',',
    CASE WHEN CASE WHEN details IS NULL THEN REGEXP_MATCHES(_details_text, '[^\s\v\x85\pZ]') END THEN 'details_coercible' END,
    CASE WHEN CASE WHEN id IS NULL THEN REGEXP_MATCHES(_id, '[^\s\v\x85\pZ]') END THEN 'id_coercible' END,
    CASE WHEN id IS NULL THEN 'id_not_null' END,
    CASE WHEN CASE WHEN is_active IS NULL THEN REGEXP_MATCHES(_is_active, '[^\s\v\x85\pZ]') END THEN 'is_active_coercible' END,
    CASE WHEN CASE WHEN listed_on IS NULL THEN REGEXP_MATCHES(_listed_on, '[^\s\v\x85\pZ]') END THEN 'listed_on_coercible' END,
    CASE WHEN CASE WHEN price IS NULL THEN REGEXP_MATCHES(_price, '[^\s\v\x85\pZ]') END THEN 'price_coercible' END,
    CASE WHEN CASE WHEN updated_at IS NULL THEN REGEXP_MATCHES(_updated_at, '[^\s\v\x85\pZ]') END THEN 'updated_at_coercible' END,
    CASE WHEN CASE WHEN weight IS NULL THEN REGEXP_MATCHES(_weight, '[^\s\v\x85\pZ]') END THEN 'weight_coercible' END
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
  HAVING COUNT(*) > 1
  UNION ALL
  SELECT _quality_rule, 'id=' || COALESCE(CAST(id AS TEXT), 'NULL'), 1
  FROM silver.item__staged AS judged_row
  CROSS JOIN UNNEST(STRING_SPLIT(judged_row._quality_blocking, ',')) AS broken(_quality_rule)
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
    || ' (' || ARRAY_TO_STRING(MIN_BY(DISTINCT offender, offender, 3), '; ') || ')' AS finding
  FROM breaches
  GROUP BY rule_name
)
SELECT CAST(ERROR('entity ''item'' is not published: ' || STRING_AGG(finding, '; ' ORDER BY finding)) AS BOOLEAN) AS is_blocked
FROM findings
HAVING COUNT(*) > 0;

-- silver.item
SELECT
  id, name, price, weight, is_active, listed_on, updated_at, details,
  CAST([] AS TEXT[]) AS _quality_flags,
  TRUE AS _quality_ok
FROM silver.item__staged;

-- check item__key_unique
SELECT 'key_unique' AS rule_name,
  'id=' || CAST(id AS TEXT) AS offender,
  COUNT(*) AS row_count
FROM silver.item
WHERE id IS NOT NULL
GROUP BY id
HAVING COUNT(*) > 1;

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
