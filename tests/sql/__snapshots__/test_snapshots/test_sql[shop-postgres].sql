-- silver.customer__ledger
WITH last_build AS (
  SELECT * FROM silver.customer__built AS receipt
), extracted AS (
  SELECT
    CAST(CASE WHEN src.customer_id ~ '^[ \t-\r\x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]*[+-]?[0-9]+([.]0*)?[ \t-\r\x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]*$' THEN CASE
      WHEN PG_INPUT_IS_VALID(SPLIT_PART(src.customer_id, '.', 1), 'BIGINT') THEN SPLIT_PART(src.customer_id, '.', 1)
      WHEN PG_INPUT_IS_VALID(SPLIT_PART(REGEXP_REPLACE(src.customer_id, '[^!-~]', '', 'g'), '.', 1), 'BIGINT') THEN SPLIT_PART(REGEXP_REPLACE(src.customer_id, '[^!-~]', '', 'g'), '.', 1)
    END END AS BIGINT) AS customer_id, src.customer_id AS _customer_id,
    src."name" AS "name",
    src.email AS _email_text,
    src.segment AS segment,
    src.country AS country,
    CASE
      WHEN src.changed_at ~ '^[0-9]{4}-[0-9]{2}-[0-9]{2}([T ]([01][0-9]|2[0-3]):[0-5][0-9](:[0-5][0-9]([.][0-9]+)?)?(Z|[+-](0[0-9]|1[0-4])(:?[0-5][0-9])?)?)?$'
        AND PG_INPUT_IS_VALID(src.changed_at, 'TIMESTAMP') THEN CASE
        WHEN src.changed_at ~ ':.*[+-]' THEN CAST(REGEXP_REPLACE(src.changed_at, '([.][0-9]{6})[0-9]+', '\1') AS TIMESTAMPTZ) AT TIME ZONE 'UTC'
        ELSE CAST(REGEXP_REPLACE(src.changed_at, '([.][0-9]{6})[0-9]+', '\1') AS TIMESTAMP)
      END
      WHEN src.changed_at ~ '^[ \t-\r\x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]*[0-9]{4}-[0-9]{2}-[0-9]{2}(([Tt]|[ \t-\r\x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000])([01][0-9]|2[0-3]):[0-5][0-9](:[0-5][0-9]([.][0-9]+)?)?([ \t-\r\x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]?([Zz]|UTC|utc|GMT|gmt|[+-](0[0-9]|1[0-4])(:?[0-5][0-9])?))?)?[ \t-\r\x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]*$'
        AND PG_INPUT_IS_VALID(OVERLAY(REGEXP_REPLACE(src.changed_at, '[^-+:.0-9]', '', 'g') PLACING ' ' FROM 11 FOR 0), 'TIMESTAMP') THEN CASE
        WHEN src.changed_at ~ ':.*[+-]' THEN CAST(REGEXP_REPLACE(OVERLAY(REGEXP_REPLACE(src.changed_at, '[^-+:.0-9]', '', 'g') PLACING ' ' FROM 11 FOR 0), '([.][0-9]{6})[0-9]+', '\1') AS TIMESTAMPTZ) AT TIME ZONE 'UTC'
        ELSE CAST(REGEXP_REPLACE(OVERLAY(REGEXP_REPLACE(src.changed_at, '[^-+:.0-9]', '', 'g') PLACING ' ' FROM 11 FOR 0), '([.][0-9]{6})[0-9]+', '\1') AS TIMESTAMP)
      END
    END AS changed_at, src.changed_at AS _changed_at,
    MD5(COALESCE(CAST(LENGTH(src.changed_at) AS VARCHAR) || ':' || src.changed_at, '-')
      || COALESCE(CAST(LENGTH(src.country) AS VARCHAR) || ':' || src.country, '-')
      || COALESCE(CAST(LENGTH(src.customer_id) AS VARCHAR) || ':' || src.customer_id, '-')
      || COALESCE(CAST(LENGTH(src.email) AS VARCHAR) || ':' || src.email, '-')
      || COALESCE(CAST(LENGTH(src."name") AS VARCHAR) || ':' || src."name", '-')
      || COALESCE(CAST(LENGTH(src.segment) AS VARCHAR) || ':' || src.segment, '-')) AS _quality_hash
  FROM (
    SELECT
      src.customer_id, src.changed_at, src."name", src.email, src.segment, src.country
    FROM crm_customers AS src
    OFFSET 0
  ) AS src
  OFFSET 0
), transformed AS (
  SELECT *,
    CASE
      WHEN LOWER(COALESCE('ÉIİ', BTRIM(_email_text, UNISTR('\0020\0009\000a\000b\000c\000d\0085\00a0\1680\2028\2029\202f\205f\3000\2000\2001\2002\2003\2004\2005\2006\2007\2008\2009\200a')))) = 'éii' THEN LOWER(BTRIM(_email_text, UNISTR('\0020\0009\000a\000b\000c\000d\0085\00a0\1680\2028\2029\202f\205f\3000\2000\2001\2002\2003\2004\2005\2006\2007\2008\2009\200a')))
      ELSE TO_JSON(LOWER(TRANSLATE(BTRIM(_email_text, UNISTR('\0020\0009\000a\000b\000c\000d\0085\00a0\1680\2028\2029\202f\205f\3000\2000\2001\2002\2003\2004\2005\2006\2007\2008\2009\200a')), 'İΣ', 'iσ') COLLATE "und-x-icu")) #>> CAST(ARRAY[] AS TEXT[])
    END AS email
  FROM extracted
  OFFSET 0
), tested AS (
  SELECT *,
    NOT (email ~ '^[^@ ]+@[^@ ]+$') AS _quality_broke_email_pattern,
    segment NOT IN ('retail', 'trade') AS _quality_broke_segment_assert_enum
  FROM transformed
), totals AS (
  SELECT
    COALESCE(MAX(_quality_delivery), 0) + 1 AS next_delivery,
    COALESCE(MAX(_quality_progress), CAST('0001-01-01 00:00:00' AS TIMESTAMP)) AS progress
  FROM silver.customer__ledger AS ledger
), candidates AS (
  -- The hashes stand for the current specs. A stored row may have older ones.
  SELECT
    customer_id, "name", email, segment, country, changed_at,
    CAST(NULL AS TEXT) AS _load_id, CAST(NULL AS TIMESTAMP) AS _ingested_at,
    CAST(NULL AS TEXT) AS _source_row_id, CAST('crm_customers' AS TEXT) AS _source,
    _quality_hash || '-' || CAST(ROW_NUMBER() OVER (PARTITION BY _quality_hash) AS TEXT) AS _quality_row,
    CAST(0 AS BIGINT) AS _quality_position, FALSE AS _quality_excluded,
    FALSE AS _quality_ignored,
    CAST(CASE WHEN _quality_broke_email_pattern THEN 'email_pattern' END AS TEXT) AS _quality_own_failed,
    NULLIF(CONCAT_WS(',',
      CASE WHEN (changed_at IS NULL AND _changed_at ~ '[^ \t-\r\x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]') THEN 'changed_at_coercible' END,
      CASE WHEN changed_at IS NULL THEN 'changed_at_not_null' END,
      CASE WHEN (customer_id IS NULL AND _customer_id ~ '[^ \t-\r\x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]') THEN 'customer_id_coercible' END,
      CASE WHEN customer_id IS NULL THEN 'customer_id_not_null' END,
      CASE WHEN _quality_broke_segment_assert_enum THEN 'segment_assert_enum' END
    ), '') AS _quality_own_blocking,
    FALSE AS _quality_refused, CAST(NULL AS TEXT) AS _quality_repairs,
    CAST(NULL AS JSONB) AS _quality_raw,
    (CURRENT_TIMESTAMP AT TIME ZONE 'UTC') AS _quality_seen_at,
    '9cd6fee9f2ccb8bb' AS _quality_spec, '8c38f6d4667cba11' AS _quality_ranking,
    '4edde6f8d1e6b686' AS _quality_paths, '201c02b06673967c' AS _quality_keyed,
    '9cd6fee9f2ccb8bb8c38f6d4667cba11' AS _quality_compared,
    CAST(NULL AS BIGINT) AS _quality_earlier_delivery, CAST(NULL AS TEXT) AS _quality_was,
    TRUE AS _quality_is_read, FALSE AS _quality_is_sought, FALSE AS _quality_departed,
    FALSE AS _quality_is_closed, FALSE AS _quality_closed
  FROM tested
  UNION ALL
  SELECT
    customer_id, "name", email, segment, country, changed_at, _load_id, _ingested_at,
    _source_row_id, _source, _quality_row, _quality_position,
    _quality_outcome = 'excluded' AS _quality_excluded,
    _quality_ignored, _quality_own_failed, _quality_own_blocking, _quality_refused,
    _quality_repairs, _quality_raw, _quality_seen_at, _quality_spec, _quality_ranking,
    _quality_paths, _quality_keyed, _quality_compared,
    _quality_delivery AS _quality_earlier_delivery,
    _quality_outcome AS _quality_was,
    FALSE AS _quality_is_read, TRUE AS _quality_is_sought,
    COALESCE(_quality_departed, FALSE) AS _quality_departed,
    COALESCE(
      (
        _quality_closed
        OR (
          _quality_outcome = 'kept'
          AND changed_at < MAX(
            CASE
              WHEN _quality_outcome = 'kept' OR (_quality_outcome = 'deduped' AND NOT _quality_refused)
              THEN changed_at
            END
          ) OVER (PARTITION BY customer_id)
        )
      )
      AND COALESCE(_quality_keyed = '201c02b06673967c', TRUE)
      AND NOT (FALSE AND FALSE)
      AND NOT EXISTS (SELECT 1 FROM last_build WHERE NOT has_ledger),
      FALSE
    ) AS _quality_is_closed,
    COALESCE(_quality_closed, FALSE) AS _quality_closed
  FROM silver.customer__ledger AS ledger
  WHERE _quality_outcome NOT IN ('replaced', 'dropped')
), described AS (
  SELECT *,
    COALESCE(CAST(LENGTH(CAST(customer_id AS TEXT)) AS VARCHAR) || ':' || CAST(customer_id AS TEXT), '-')
      || COALESCE(CAST(LENGTH("name") AS VARCHAR) || ':' || "name", '-')
      || COALESCE(CAST(LENGTH(email) AS VARCHAR) || ':' || email, '-')
      || COALESCE(CAST(LENGTH(segment) AS VARCHAR) || ':' || segment, '-')
      || COALESCE(CAST(LENGTH(country) AS VARCHAR) || ':' || country, '-')
      || COALESCE(CAST(LENGTH(CAST(changed_at AS TEXT)) AS VARCHAR) || ':' || CAST(changed_at AS TEXT), '-')
      || COALESCE(CAST(LENGTH(CAST(_quality_excluded AS TEXT)) AS VARCHAR) || ':' || CAST(_quality_excluded AS TEXT), '-') AS _quality_content
  FROM candidates
), frozen AS (
  SELECT *,
    COALESCE(
      (_quality_is_read OR (_quality_is_sought AND NOT _quality_departed))
      AND COUNT(CASE WHEN _quality_is_sought AND NOT _quality_departed AND _quality_is_closed THEN 1 END) OVER same_row > 0
      AND COUNT(CASE WHEN _quality_is_sought AND NOT _quality_departed THEN _quality_content END) OVER same_row = COUNT(CASE WHEN _quality_is_read THEN _quality_content END) OVER same_row
      AND (
        COUNT(
          CASE
            WHEN _quality_is_sought
              AND NOT _quality_departed
              AND _quality_is_closed
              AND NOT (_quality_spec = '9cd6fee9f2ccb8bb')
            THEN 1
          END
        ) OVER same_row > 0
        OR (
          MIN(CASE WHEN _quality_is_sought AND NOT _quality_departed THEN _quality_content END) OVER same_row = MIN(CASE WHEN _quality_is_read THEN _quality_content END) OVER same_row
          AND MAX(CASE WHEN _quality_is_sought AND NOT _quality_departed THEN _quality_content END) OVER same_row = MAX(CASE WHEN _quality_is_read THEN _quality_content END) OVER same_row
        )
      ),
      FALSE
    ) AS _quality_is_frozen
  FROM described
  WINDOW same_row AS (PARTITION BY _source, customer_id, changed_at, _ingested_at, _source_row_id)
), numbered AS (
  SELECT *,
    ROW_NUMBER() OVER (
      PARTITION BY _source, _quality_row
      ORDER BY
        _quality_is_sought AND NOT _quality_is_frozen AND NOT _quality_is_closed,
        _quality_is_read,
        _ingested_at ASC NULLS FIRST,
        (_load_id COLLATE "C") ASC NULLS FIRST
    ) AS _quality_copy
  FROM frozen
  WHERE NOT (_quality_is_read AND _quality_is_frozen)
), identified AS (
  SELECT *,
    CASE
      WHEN _quality_is_read AND _quality_copy > 1
      THEN (
        _quality_row
        || '~'
        || COALESCE(CAST(_ingested_at AS TEXT), '')
        || '~'
        || CAST(_quality_copy AS TEXT)
      )
      ELSE _quality_row
    END AS _quality_identity
  FROM numbered
), matched AS (
  -- A row read again finds its stored self. A new one counts 1, one just gone -1.
  SELECT *,
    MAX(_quality_was) OVER same_row AS _quality_earlier_was,
    _quality_is_sought AND NOT _quality_is_frozen AS _quality_is_gone,
    COUNT(*) OVER same_row > 1 AS _quality_is_found,
    COALESCE(MAX(_quality_earlier_delivery) OVER same_row, (SELECT next_delivery FROM totals)) AS _quality_delivery,
    GREATEST(_ingested_at, (SELECT progress FROM totals)) AS _quality_progress,
    CASE
      WHEN MAX(_quality_was) OVER same_row IS NULL THEN 1
      WHEN _quality_is_sought AND NOT _quality_is_frozen AND NOT _quality_departed THEN -1
    END AS _quality_change
  FROM identified
  WINDOW same_row AS (PARTITION BY _source, _quality_identity)
), classified AS (
  -- A row that is gone stays, unless a new row is a later state of it.
  SELECT *,
    CASE
      WHEN NOT _quality_is_gone AND _quality_was = 'expired' THEN 'expired'
      WHEN NOT _quality_is_gone AND _quality_excluded THEN 'excluded'
      WHEN NOT _quality_is_gone THEN 'contending'
      WHEN NOT (
          _quality_is_closed
          OR (
            NOT _quality_refused
            AND COUNT(CASE WHEN NOT _quality_is_gone AND _quality_refused THEN 1 END) OVER (PARTITION BY _source, customer_id, changed_at) > 0
            AND NOT (COUNT(CASE WHEN NOT _quality_is_gone AND NOT _quality_refused THEN 1 END) OVER (PARTITION BY _source, customer_id, changed_at) > 0)
          )
        )
        AND (
          (
            customer_id IS NOT NULL
            AND changed_at IS NOT NULL
            AND MAX(_quality_change) OVER (PARTITION BY customer_id, changed_at, _ingested_at) > 0
          )
          OR (
            _quality_change < 0
            AND changed_at IS NULL
            AND COUNT(CASE WHEN _quality_change > 0 THEN 1 END) OVER (PARTITION BY _source, customer_id) > 0
          )
          OR (
            _quality_change < 0
            AND _ingested_at IS NOT NULL
            AND (_ingested_at > _quality_seen_at OR _quality_paths <> '4edde6f8d1e6b686')
            AND SUM(_quality_change) OVER (PARTITION BY _source, customer_id, changed_at) >= 0
          )
        )
      THEN 'replaced'
      WHEN EXISTS (SELECT 1 FROM last_build WHERE NOT has_ledger) THEN 'dropped'
      WHEN (customer_id IS NULL OR changed_at IS NULL)
        AND NOT (_quality_refused OR _quality_was = 'expired' OR _quality_excluded)
      THEN 'dropped'
      WHEN _quality_change < 0
        AND _source_row_id IS NULL
        AND _quality_keyed <> '201c02b06673967c'
        AND (_quality_paths IS DISTINCT FROM '4edde6f8d1e6b686')
      THEN 'dropped'
      WHEN _quality_was = 'expired' THEN 'expired'
      WHEN _quality_excluded THEN 'excluded'
      ELSE 'contending'
    END AS _quality_standing
  FROM matched
  WHERE _quality_is_read OR NOT _quality_is_found
), ordered AS (
  SELECT *,
    RANK() OVER (
      PARTITION BY customer_id, changed_at, _quality_standing IN ('replaced', 'dropped')
      ORDER BY NOT _quality_is_closed, _quality_refused, _quality_delivery DESC NULLS LAST
    ) AS _quality_recency
  FROM classified
), routed AS (
  SELECT *,
    CASE
      WHEN _quality_standing <> 'contending' THEN _quality_standing
      WHEN customer_id IS NOT NULL
        AND changed_at IS NOT NULL
        AND _quality_is_gone
        AND _quality_recency > 1
      THEN 'deduped'
      WHEN customer_id IS NOT NULL
        AND changed_at IS NOT NULL
        AND _quality_recency > MIN(
          CASE
            WHEN (_quality_standing = 'contending' AND NOT _quality_refused) OR _quality_is_closed
            THEN _quality_recency
          END
        ) OVER (PARTITION BY customer_id, changed_at, _quality_standing IN ('replaced', 'dropped'))
      THEN 'deduped'
      WHEN _quality_refused THEN 'quarantined'
      ELSE 'kept'
    END AS _quality_outcome,
    _quality_own_failed AS _quality_failed,
    _quality_own_blocking AS _quality_blocking
  FROM ordered
), settled AS (
  SELECT *,
    _quality_outcome = 'kept'
    AND changed_at = MAX(
      CASE
        WHEN _quality_outcome = 'kept' OR (_quality_outcome = 'deduped' AND NOT _quality_refused)
        THEN changed_at
      END
    ) OVER (PARTITION BY customer_id) AS _quality_is_current
  FROM routed
), breaches AS (
  SELECT 'stored_rows' AS rule_name,
    'such as '
        || MIN(
          'customer_id='
            || COALESCE(CAST(customer_id AS TEXT), 'NULL')
            || ' changed_at='
            || COALESCE(CAST(changed_at AS TEXT), 'NULL')
        )
      || '; no source row stands for them, so only the warehouse holds them'
      || '; to allow it once, set BLOOMERY_ALLOW_LOSS=customer' AS offender,
    COUNT(*) AS row_count
  FROM settled
  LEFT JOIN (
    SELECT DISTINCT
      gone._source AS _quality_succeeded_source,
      gone._quality_identity AS _quality_succeeded_row
    FROM settled AS gone
    JOIN settled AS partner
      ON partner._source = gone._source
      AND partner.customer_id = gone.customer_id
      AND partner.changed_at = gone.changed_at
    WHERE gone._quality_outcome = 'dropped'
      AND partner._quality_change > 0
      AND NOT COALESCE(partner._ingested_at < gone._ingested_at, gone._ingested_at IS NOT NULL)
  ) AS succeeded
    ON succeeded._quality_succeeded_source = settled._source
    AND succeeded._quality_succeeded_row = settled._quality_identity
  WHERE NOT FALSE
    AND _quality_outcome = 'dropped'
    AND _quality_was = 'kept'
    AND _quality_succeeded_row IS NULL
    AND NOT EXISTS (SELECT 1 FROM last_build WHERE NOT has_ledger)
  HAVING COUNT(*) > 0
  UNION ALL
  SELECT 'max_loss',
    'it has ' || CAST(rows_before AS TEXT) || ' and would have ' || CAST(rows_after AS TEXT)
      || ': look for a source that is short, or rows that are newly rejected or excluded'
      || '; to allow it once, set BLOOMERY_ALLOW_LOSS=customer',
    rows_before - rows_after
  FROM (
    SELECT
      COUNT(*) AS rows_before,
      (SELECT COUNT(*) FROM settled WHERE _quality_is_current) AS rows_after
    FROM silver.customer AS published
    WHERE valid_to IS NULL
  ) AS counts
  WHERE NOT (FALSE OR FALSE)
    AND rows_before > rows_after
    AND (rows_after = 0 OR (rows_before >= 100 AND rows_after * 2 < rows_before))
  UNION ALL
  SELECT
    _quality_rule,
    'customer_id='
      || COALESCE(CAST(customer_id AS TEXT), 'NULL')
      || ' changed_at='
      || COALESCE(CAST(changed_at AS TEXT), 'NULL'),
    1
  FROM settled AS judged_row
  CROSS JOIN UNNEST(STRING_TO_ARRAY(judged_row._quality_blocking, ',')) AS broken(_quality_rule)
  WHERE _quality_blocking IS NOT NULL
    AND (
      (_quality_outcome = 'deduped' AND _quality_rule IN ('changed_at_coercible'))
      OR _quality_outcome = 'kept'
      OR (_quality_outcome = 'quarantined' AND _quality_rule NOT IN ('segment_assert_enum'))
    )
  UNION ALL
  SELECT 'key_unique',
    'customer_id='
      || CAST(customer_id AS TEXT)
      || ' changed_at='
      || COALESCE(CAST(changed_at AS TEXT), 'NULL'),
    COUNT(*)
  FROM settled
  WHERE _quality_outcome = 'kept' AND customer_id IS NOT NULL AND changed_at IS NOT NULL
  GROUP BY customer_id, changed_at
  HAVING COUNT(*) > 1 AND (
    SELECT COUNT(DISTINCT _hash) < COUNT(*)
    FROM (
      SELECT HASH_RECORD_EXTENDED(ROW(_keys.*), 0) AS _hash
      FROM (
        SELECT customer_id, changed_at
        FROM settled
        WHERE _quality_outcome = 'kept' AND customer_id IS NOT NULL AND changed_at IS NOT NULL
      ) AS _keys OFFSET 0
    ) AS _hashes
  )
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
), gate AS (
  SELECT CAST('entity ''customer'' is not published: '
    || STRING_AGG(finding, '; ' ORDER BY (finding COLLATE "C")) AS BOOLEAN) AS is_blocked
  FROM findings
  HAVING COUNT(*) > 0
), changed AS (
  -- The second branch gives no row. It makes the engine run the gate.
  SELECT * FROM settled
  WHERE _quality_is_read
    OR _quality_outcome <> _quality_was
    OR _quality_is_gone <> _quality_departed
    OR _quality_ranking <> '8c38f6d4667cba11'
    OR FALSE
    OR _quality_is_closed <> _quality_closed
    OR (
      _quality_is_frozen
      AND (_quality_compared IS DISTINCT FROM '9cd6fee9f2ccb8bb8c38f6d4667cba11')
    )
  UNION ALL
  SELECT settled.* FROM gate LEFT JOIN settled ON FALSE WHERE gate.is_blocked
)
SELECT
  customer_id, "name", email, segment, country, changed_at, _load_id, _ingested_at,
  _source_row_id, _source,
  _quality_identity AS _quality_row,
  _quality_position, _quality_ignored, _quality_own_failed, _quality_own_blocking,
  _quality_refused, _quality_repairs, _quality_raw, _quality_outcome, _quality_failed,
  _quality_blocking, _quality_delivery, _quality_seen_at, _quality_progress,
  CASE WHEN FALSE THEN '9cd6fee9f2ccb8bb' ELSE _quality_spec END AS _quality_spec,
  CAST('8c38f6d4667cba11' AS TEXT) AS _quality_ranking,
  _quality_paths, _quality_keyed,
  CASE
    WHEN _quality_is_frozen THEN '9cd6fee9f2ccb8bb8c38f6d4667cba11'
    ELSE _quality_compared
  END AS _quality_compared,
  _quality_is_gone AS _quality_departed,
  _quality_is_closed AS _quality_closed
FROM changed;

-- after silver.customer__ledger
DELETE FROM silver.customer__ledger
WHERE _quality_outcome IN ('replaced', 'dropped');

-- before silver.customer
WITH last_build AS (
  SELECT * FROM silver.customer__built AS receipt
), breaches AS (
  SELECT 'stored_rows' AS rule_name,
    'only the warehouse holds them, and the new materialization or history drops them'
      || '; to allow it once, set BLOOMERY_ALLOW_LOSS=customer' AS offender,
    SUM(lost) AS row_count
  FROM (
    SELECT GREATEST(SUM(_quality_surplus), SUM(_quality_ended)) AS lost
    FROM (
      SELECT
        customer_id,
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
        CAST(customer_id AS TEXT) AS customer_id,
        -1 AS _quality_surplus, 0 AS _quality_ended
      FROM silver.customer__ledger
      WHERE NOT (_quality_outcome IN ('replaced', 'dropped') OR COALESCE(_quality_departed, FALSE))
        OR _quality_outcome = 'kept'
    ) AS both_sides
    WHERE EXISTS (SELECT 1 FROM last_build WHERE keeps IN ('observed versions'))
    GROUP BY customer_id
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
WITH changes AS (
  SELECT *,
    LEAD(CAST(changed_at AS TIMESTAMP)) OVER (PARTITION BY customer_id ORDER BY CAST(changed_at AS TIMESTAMP)) AS _quality_next
  FROM silver.customer__ledger
  WHERE (_quality_outcome = 'kept' OR (_quality_outcome = 'deduped' AND NOT _quality_refused))
    AND changed_at IS NOT NULL
), bounded AS (
  SELECT *,
    NULLIF(
      MAX(_quality_next) OVER (PARTITION BY customer_id, CAST(changed_at AS TIMESTAMP)),
      CAST(changed_at AS TIMESTAMP)
    ) AS _quality_until
  FROM changes
)
SELECT
  customer_id, "name", email, segment, country, changed_at,
  COALESCE(
    CASE WHEN STRING_TO_ARRAY(_quality_failed, ',') IS NOT NULL THEN ARRAY(SELECT _name FROM UNNEST(STRING_TO_ARRAY(_quality_failed, ',')) AS _names(_name) ORDER BY _name COLLATE "C") END,
    ARRAY_REMOVE(CAST(ARRAY[] AS TEXT[]), NULL)
  ) AS _quality_flags,
  _quality_failed IS NULL AS _quality_ok,
  CAST(changed_at AS TIMESTAMP) AS valid_from,
  _quality_until AS valid_to
FROM bounded
WHERE _quality_outcome = 'kept';

-- check customer__key_unique
SELECT 'key_unique' AS rule_name,
  'customer_id=' || CAST(customer_id AS TEXT) AS offender,
  COUNT(*) AS row_count
FROM silver.customer
WHERE valid_to IS NULL AND customer_id IS NOT NULL
GROUP BY customer_id
HAVING COUNT(*) > 1 AND (
  SELECT COUNT(DISTINCT _hash) < COUNT(*)
  FROM (
    SELECT HASH_RECORD_EXTENDED(ROW(_keys.*), 0) AS _hash
    FROM (SELECT customer_id FROM silver.customer WHERE valid_to IS NULL AND customer_id IS NOT NULL) AS _keys OFFSET 0
  ) AS _hashes
);

-- check customer__all_coercible
SELECT
  _quality_blocking AS rule_name,
  'customer_id='
    || COALESCE(CAST(customer_id AS TEXT), 'NULL')
    || ' changed_at='
    || COALESCE(CAST(changed_at AS TEXT), 'NULL') AS offender,
  1 AS row_count
FROM silver.customer__ledger
WHERE _quality_blocking IS NOT NULL
  AND _quality_outcome = 'kept'
  AND (
    STRPOS(',' || _quality_blocking || ',', ',changed_at_coercible,') > 0
    OR STRPOS(',' || _quality_blocking || ',', ',customer_id_coercible,') > 0
  );

-- check customer__all_not_null
SELECT
  _quality_blocking AS rule_name,
  'customer_id='
    || COALESCE(CAST(customer_id AS TEXT), 'NULL')
    || ' changed_at='
    || COALESCE(CAST(changed_at AS TEXT), 'NULL') AS offender,
  1 AS row_count
FROM silver.customer__ledger
WHERE _quality_blocking IS NOT NULL
  AND _quality_outcome = 'kept'
  AND (
    STRPOS(',' || _quality_blocking || ',', ',changed_at_not_null,') > 0
    OR STRPOS(',' || _quality_blocking || ',', ',customer_id_not_null,') > 0
  );

-- check customer__email_pattern
SELECT
  _quality_failed AS rule_name,
  'customer_id='
    || COALESCE(CAST(customer_id AS TEXT), 'NULL')
    || ' changed_at='
    || COALESCE(CAST(changed_at AS TEXT), 'NULL') AS offender,
  1 AS row_count
FROM silver.customer__ledger
WHERE _quality_failed IS NOT NULL
  AND _quality_outcome IN ('kept', 'quarantined')
  AND STRPOS(',' || _quality_failed || ',', ',email_pattern,') > 0;

-- check customer__segment_assert_enum
SELECT
  _quality_blocking AS rule_name,
  'customer_id='
    || COALESCE(CAST(customer_id AS TEXT), 'NULL')
    || ' changed_at='
    || COALESCE(CAST(changed_at AS TEXT), 'NULL') AS offender,
  1 AS row_count
FROM silver.customer__ledger
WHERE _quality_blocking IS NOT NULL
  AND _quality_outcome = 'kept'
  AND STRPOS(',' || _quality_blocking || ',', ',segment_assert_enum,') > 0;

-- check customer__closed_version
SELECT 'closed_version' AS rule_name,
  'customer_id='
    || COALESCE(CAST(customer_id AS TEXT), 'NULL')
    || ' changed_at='
    || COALESCE(CAST(changed_at AS TEXT), 'NULL') AS offender,
  1 AS row_count
FROM (
  SELECT *,
    COALESCE(CAST(LENGTH(CAST(customer_id AS TEXT)) AS VARCHAR) || ':' || CAST(customer_id AS TEXT), '-')
      || COALESCE(CAST(LENGTH("name") AS VARCHAR) || ':' || "name", '-')
      || COALESCE(CAST(LENGTH(email) AS VARCHAR) || ':' || email, '-')
      || COALESCE(CAST(LENGTH(segment) AS VARCHAR) || ':' || segment, '-')
      || COALESCE(CAST(LENGTH(country) AS VARCHAR) || ':' || country, '-')
      || COALESCE(CAST(LENGTH(CAST(changed_at AS TEXT)) AS VARCHAR) || ':' || CAST(changed_at AS TEXT), '-') AS _quality_content,
    MAX(
      CASE
        WHEN _quality_outcome = 'kept'
          AND COALESCE(_quality_departed, FALSE)
          AND _quality_spec = '9cd6fee9f2ccb8bb'
        THEN (
          COALESCE(CAST(LENGTH(CAST(customer_id AS TEXT)) AS VARCHAR) || ':' || CAST(customer_id AS TEXT), '-')
          || COALESCE(CAST(LENGTH("name") AS VARCHAR) || ':' || "name", '-')
          || COALESCE(CAST(LENGTH(email) AS VARCHAR) || ':' || email, '-')
          || COALESCE(CAST(LENGTH(segment) AS VARCHAR) || ':' || segment, '-')
          || COALESCE(CAST(LENGTH(country) AS VARCHAR) || ':' || country, '-')
          || COALESCE(CAST(LENGTH(CAST(changed_at AS TEXT)) AS VARCHAR) || ':' || CAST(changed_at AS TEXT), '-')
        )
      END
    ) OVER (PARTITION BY _source, customer_id, changed_at) AS held_as,
    MAX(
      CASE
        WHEN _quality_outcome = 'kept' OR (_quality_outcome = 'deduped' AND NOT _quality_refused)
        THEN changed_at
      END
    ) OVER (PARTITION BY customer_id) AS last_change
  FROM silver.customer__ledger
) AS versions
WHERE _quality_outcome = 'deduped'
  AND NOT (_quality_outcome IN ('replaced', 'dropped') OR COALESCE(_quality_departed, FALSE))
  AND changed_at < last_change
  AND _quality_content <> held_as;

-- silver.order__staged
WITH extracted AS (
  SELECT
    src.channel AS _channel_text,
    CAST(CASE WHEN src.id ~ '^[ \t-\r\x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]*[+-]?[0-9]+([.]0*)?[ \t-\r\x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]*$' THEN CASE
      WHEN PG_INPUT_IS_VALID(SPLIT_PART(src.id, '.', 1), 'BIGINT') THEN SPLIT_PART(src.id, '.', 1)
      WHEN PG_INPUT_IS_VALID(SPLIT_PART(REGEXP_REPLACE(src.id, '[^!-~]', '', 'g'), '.', 1), 'BIGINT') THEN SPLIT_PART(REGEXP_REPLACE(src.id, '[^!-~]', '', 'g'), '.', 1)
    END END AS BIGINT) AS order_id,
    src.id AS _id,
    CAST(CASE WHEN src.customer ~ '^[ \t-\r\x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]*[+-]?[0-9]+([.]0*)?[ \t-\r\x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]*$' THEN CASE
      WHEN PG_INPUT_IS_VALID(SPLIT_PART(src.customer, '.', 1), 'BIGINT') THEN SPLIT_PART(src.customer, '.', 1)
      WHEN PG_INPUT_IS_VALID(SPLIT_PART(REGEXP_REPLACE(src.customer, '[^!-~]', '', 'g'), '.', 1), 'BIGINT') THEN SPLIT_PART(REGEXP_REPLACE(src.customer, '[^!-~]', '', 'g'), '.', 1)
    END END AS BIGINT) AS customer_id,
    src.customer AS _customer,
    CASE
      WHEN src.placed_at ~ '^[0-9]{4}-[0-9]{2}-[0-9]{2}([T ]([01][0-9]|2[0-3]):[0-5][0-9](:[0-5][0-9]([.][0-9]+)?)?(Z|[+-](0[0-9]|1[0-4])(:?[0-5][0-9])?)?)?$'
        AND PG_INPUT_IS_VALID(src.placed_at, 'TIMESTAMP') THEN CASE
        WHEN src.placed_at ~ ':.*[+-]' THEN CAST(REGEXP_REPLACE(src.placed_at, '([.][0-9]{6})[0-9]+', '\1') AS TIMESTAMPTZ) AT TIME ZONE 'UTC'
        ELSE CAST(REGEXP_REPLACE(src.placed_at, '([.][0-9]{6})[0-9]+', '\1') AS TIMESTAMP)
      END
      WHEN src.placed_at ~ '^[ \t-\r\x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]*[0-9]{4}-[0-9]{2}-[0-9]{2}(([Tt]|[ \t-\r\x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000])([01][0-9]|2[0-3]):[0-5][0-9](:[0-5][0-9]([.][0-9]+)?)?([ \t-\r\x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]?([Zz]|UTC|utc|GMT|gmt|[+-](0[0-9]|1[0-4])(:?[0-5][0-9])?))?)?[ \t-\r\x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]*$'
        AND PG_INPUT_IS_VALID(OVERLAY(REGEXP_REPLACE(src.placed_at, '[^-+:.0-9]', '', 'g') PLACING ' ' FROM 11 FOR 0), 'TIMESTAMP') THEN CASE
        WHEN src.placed_at ~ ':.*[+-]' THEN CAST(REGEXP_REPLACE(OVERLAY(REGEXP_REPLACE(src.placed_at, '[^-+:.0-9]', '', 'g') PLACING ' ' FROM 11 FOR 0), '([.][0-9]{6})[0-9]+', '\1') AS TIMESTAMPTZ) AT TIME ZONE 'UTC'
        ELSE CAST(REGEXP_REPLACE(OVERLAY(REGEXP_REPLACE(src.placed_at, '[^-+:.0-9]', '', 'g') PLACING ' ' FROM 11 FOR 0), '([.][0-9]{6})[0-9]+', '\1') AS TIMESTAMP)
      END
    END AS placed_at,
    src.placed_at AS _placed_at,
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
    END AS updated_at,
    src.updated_at AS _updated_at,
    src.status AS _status_text
  FROM (
    SELECT
      src.id, src.customer, src.placed_at, src.updated_at, src.channel, src.status
    FROM shop_orders AS src
    OFFSET 0
  ) AS src
  OFFSET 0
), transformed AS (
  SELECT *,
    COALESCE(_channel_text = 'test', FALSE) AS _excluded,
    CASE
      WHEN LOWER(COALESCE('ÉIİ', BTRIM(_status_text, UNISTR('\0020\0009\000a\000b\000c\000d\0085\00a0\1680\2028\2029\202f\205f\3000\2000\2001\2002\2003\2004\2005\2006\2007\2008\2009\200a')))) = 'éii' THEN LOWER(BTRIM(_status_text, UNISTR('\0020\0009\000a\000b\000c\000d\0085\00a0\1680\2028\2029\202f\205f\3000\2000\2001\2002\2003\2004\2005\2006\2007\2008\2009\200a')))
      ELSE TO_JSON(LOWER(TRANSLATE(BTRIM(_status_text, UNISTR('\0020\0009\000a\000b\000c\000d\0085\00a0\1680\2028\2029\202f\205f\3000\2000\2001\2002\2003\2004\2005\2006\2007\2008\2009\200a')), 'İΣ', 'iσ') COLLATE "und-x-icu")) #>> CAST(ARRAY[] AS TEXT[])
    END AS _status_lower,
    _channel_text AS channel
  FROM extracted
  OFFSET 0
), with_status AS (
  SELECT *,
    CASE _status_lower WHEN 'canceled' THEN 'cancelled' ELSE _status_lower END AS status
  FROM transformed
  OFFSET 0
), tested AS (
  SELECT *,
    status NOT IN ('placed', 'shipped', 'delivered', 'cancelled') AS _quality_broke_status_in_set
  FROM with_status
), weighed AS (
  SELECT *,
    NOT _excluded
    AND COALESCE(
      (customer_id IS NULL AND _customer ~ '[^ \t-\r\x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]')
      OR customer_id IS NULL
      OR (order_id IS NULL AND _id ~ '[^ \t-\r\x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]')
      OR order_id IS NULL
      OR (placed_at IS NULL AND _placed_at ~ '[^ \t-\r\x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]')
      OR _quality_broke_status_in_set,
      FALSE
    ) AS _quality_refused
  FROM tested
), judged AS (
  SELECT
    order_id, customer_id, placed_at, updated_at, status, channel,
    MD5(COALESCE(CAST(LENGTH(_channel_text) AS VARCHAR) || ':' || _channel_text, '-')
      || COALESCE(CAST(LENGTH(_customer) AS VARCHAR) || ':' || _customer, '-')
      || COALESCE(CAST(LENGTH(_id) AS VARCHAR) || ':' || _id, '-')
      || COALESCE(CAST(LENGTH(_placed_at) AS VARCHAR) || ':' || _placed_at, '-')
      || COALESCE(CAST(LENGTH(_status_text) AS VARCHAR) || ':' || _status_text, '-')
      || COALESCE(CAST(LENGTH(_updated_at) AS VARCHAR) || ':' || _updated_at, '-')) AS _quality_row,
    _excluded AS _quality_excluded,
    CASE WHEN TRUE IN (
      (customer_id IS NULL AND _customer ~ '[^ \t-\r\x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]'),
      customer_id IS NULL,
      (order_id IS NULL AND _id ~ '[^ \t-\r\x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]'),
      order_id IS NULL,
      (placed_at IS NULL AND _placed_at ~ '[^ \t-\r\x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]'),
      _quality_broke_status_in_set
    ) THEN CONCAT_WS(',',
      CASE WHEN (customer_id IS NULL AND _customer ~ '[^ \t-\r\x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]') THEN 'customer_id_coercible' END,
      CASE WHEN customer_id IS NULL THEN 'customer_id_not_null' END,
      CASE WHEN (order_id IS NULL AND _id ~ '[^ \t-\r\x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]') THEN 'order_id_coercible' END,
      CASE WHEN order_id IS NULL THEN 'order_id_not_null' END,
      CASE WHEN (placed_at IS NULL AND _placed_at ~ '[^ \t-\r\x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]') THEN 'placed_at_coercible' END,
      CASE WHEN _quality_broke_status_in_set THEN 'status_in_set' END
    ) END AS _quality_own_failed,
    CAST(CASE WHEN (updated_at IS NULL AND _updated_at ~ '[^ \t-\r\x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]') THEN 'updated_at_coercible' END AS TEXT) AS _quality_own_blocking,
    _quality_refused,
    CASE WHEN _quality_refused THEN JSONB_BUILD_OBJECT(
      'channel', _channel_text,
      'customer', _customer,
      'id', _id,
      'placed_at', _placed_at,
      'status', _status_text,
      'updated_at', _updated_at
    ) END AS _quality_raw
  FROM weighed
  OFFSET 0
), deduped AS (
  SELECT *,
    COALESCE(
      order_id IS NOT NULL
      AND ROW_NUMBER() OVER (
        PARTITION BY order_id
        ORDER BY
          updated_at DESC NULLS LAST,
          (status COLLATE "C") DESC NULLS LAST,
          (_quality_row COLLATE "C") DESC NULLS LAST
      ) > 1,
      FALSE
    ) AS _quality_deduped
  FROM judged
), routed AS (
  SELECT *,
    CASE
      WHEN _quality_excluded THEN 'excluded'
      WHEN _quality_deduped THEN 'deduped'
      WHEN _quality_refused THEN 'quarantined'
      ELSE 'kept'
    END AS _quality_outcome,
    _quality_own_failed AS _quality_failed,
    _quality_own_blocking AS _quality_blocking
  FROM deduped
)
SELECT
  order_id, customer_id, placed_at, updated_at, status, channel, _quality_row,
  _quality_outcome, _quality_failed, _quality_blocking,
  CASE WHEN _quality_outcome = 'quarantined' THEN _quality_raw END AS _quality_raw
FROM routed;

-- before silver.order
WITH last_build AS (
  SELECT * FROM silver.order__built AS receipt
), breaches AS (
  SELECT
    _quality_rule AS rule_name,
    'order_id=' || COALESCE(CAST(order_id AS TEXT), 'NULL') AS offender,
    1 AS row_count
  FROM silver.order__staged AS judged_row
  CROSS JOIN UNNEST(STRING_TO_ARRAY(judged_row._quality_blocking, ',')) AS broken(_quality_rule)
  WHERE _quality_blocking IS NOT NULL
    AND (
      (
        (_quality_outcome = 'deduped' OR (_quality_outcome = 'excluded' AND order_id IS NOT NULL))
        AND _quality_rule IN ('updated_at_coercible')
      )
      OR _quality_outcome IN ('kept', 'quarantined')
    )
  UNION ALL
  SELECT 'max_loss',
    'it has ' || CAST(rows_before AS TEXT) || ' and would have ' || CAST(rows_after AS TEXT)
      || ': look for a source that is short, or rows that are newly rejected or excluded'
      || '; to allow it once, set BLOOMERY_ALLOW_LOSS=order',
    rows_before - rows_after
  FROM (
    SELECT
      COUNT(*) AS rows_before,
      (SELECT COUNT(*) FROM silver.order__staged WHERE _quality_outcome = 'kept') AS rows_after,
      EXISTS (SELECT 1 FROM last_build WHERE spec_stamp <> '76652c8b89088948') AS is_edited
    FROM silver."order" AS published
    WHERE valid_to IS NULL
  ) AS counts
  WHERE NOT (FALSE OR FALSE)
    AND rows_before > rows_after
    AND (rows_after = 0 OR (rows_before >= 100 AND rows_after * 2 < rows_before AND NOT is_edited))
  UNION ALL
  SELECT 'stored_rows',
    'only the warehouse holds them, and the new materialization or history drops them'
      || '; to allow it once, set BLOOMERY_ALLOW_LOSS=order',
    SUM(lost)
  FROM (
    SELECT GREATEST(SUM(_quality_surplus), SUM(_quality_ended)) AS lost
    FROM (
      SELECT
        order_id,
        1 AS _quality_surplus,
        CASE
          WHEN EXISTS (SELECT 1 FROM last_build WHERE keeps IN ('observed versions'))
            AND valid_to IS NOT NULL
          THEN 1
          ELSE 0
        END AS _quality_ended
      FROM silver."order" AS published
      UNION ALL
      SELECT
        CAST(order_id AS TEXT) AS order_id,
        -1 AS _quality_surplus, 0 AS _quality_ended
      FROM silver.order__staged
    ) AS both_sides
    WHERE EXISTS (
      SELECT 1
      FROM last_build
      WHERE keeps IN ('observed versions', 'dated versions', 'departed rows')
    )
    GROUP BY order_id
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
SELECT CAST('entity ''order'' is not published: '
  || STRING_AGG(finding, '; ' ORDER BY (finding COLLATE "C")) AS BOOLEAN) AS is_blocked
FROM findings
HAVING COUNT(*) > 0;

-- silver.order
SELECT
  order_id, customer_id, placed_at, updated_at, status, channel,
  COALESCE(STRING_TO_ARRAY(_quality_failed, ','), ARRAY_REMOVE(CAST(ARRAY[] AS TEXT[]), NULL)) AS _quality_flags,
  _quality_failed IS NULL AS _quality_ok
FROM silver.order__staged
WHERE _quality_outcome = 'kept';

-- check order__all_coercible
SELECT
  _quality_failed AS rule_name,
  'order_id=' || COALESCE(CAST(order_id AS TEXT), 'NULL') AS offender,
  1 AS row_count
FROM silver.order__staged
WHERE _quality_failed IS NOT NULL
  AND _quality_outcome IN ('kept', 'quarantined')
  AND (
    STRPOS(',' || _quality_failed || ',', ',customer_id_coercible,') > 0
    OR STRPOS(',' || _quality_failed || ',', ',order_id_coercible,') > 0
    OR STRPOS(',' || _quality_failed || ',', ',placed_at_coercible,') > 0
  );

-- check order__all_not_null
SELECT
  _quality_failed AS rule_name,
  'order_id=' || COALESCE(CAST(order_id AS TEXT), 'NULL') AS offender,
  1 AS row_count
FROM silver.order__staged
WHERE _quality_failed IS NOT NULL
  AND _quality_outcome IN ('kept', 'quarantined')
  AND STRPOS(',' || _quality_failed || ',', '_not_null,') > 0;

-- check order__status_in_set
SELECT
  _quality_failed AS rule_name,
  'order_id=' || COALESCE(CAST(order_id AS TEXT), 'NULL') AS offender,
  1 AS row_count
FROM silver.order__staged
WHERE _quality_failed IS NOT NULL
  AND _quality_outcome IN ('kept', 'quarantined')
  AND STRPOS(',' || _quality_failed || ',', ',status_in_set,') > 0;

-- check order__all_coercible__2
SELECT
  _quality_blocking AS rule_name,
  'order_id=' || COALESCE(CAST(order_id AS TEXT), 'NULL') AS offender,
  1 AS row_count
FROM silver.order__staged
WHERE _quality_blocking IS NOT NULL
  AND _quality_outcome = 'kept'
  AND STRPOS(',' || _quality_blocking || ',', ',updated_at_coercible,') > 0;

-- silver.order__reject
WITH identified AS (
  SELECT
    CAST('shop_orders' AS TEXT) AS source_relation,
    _quality_row || '-' || CAST(ROW_NUMBER() OVER (PARTITION BY _quality_row) AS TEXT) AS row_identity,
    COALESCE(STRING_TO_ARRAY(_quality_failed, ','), ARRAY_REMOVE(CAST(ARRAY[] AS TEXT[]), NULL)) AS failed_rules,
    JSONB_BUILD_OBJECT('order_id', order_id) AS key_values,
    _quality_raw AS raw,
    CAST(NULL AS TEXT) AS _load_id, CAST(NULL AS TIMESTAMP) AS _ingested_at,
    (CURRENT_TIMESTAMP AT TIME ZONE 'UTC') AS last_seen
  FROM silver.order__staged
  WHERE _quality_outcome = 'quarantined'
), quarantined AS (
  SELECT
    source_relation, row_identity, failed_rules, key_values, raw, _load_id, _ingested_at,
    last_seen,
    MD5(source_relation || ' ' || row_identity) AS reject_id,
    source_relation || '->order' AS mapping,
    CAST(1 AS BIGINT) AS mapping_version,
    row_identity AS _source_row_id
  FROM identified
), unfound AS (
  SELECT
    reject_id, source_relation, mapping, mapping_version, failed_rules, key_values, raw,
    _load_id, _ingested_at, _source_row_id, first_seen, last_seen, resolved_at
  FROM silver.order__reject AS known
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
LEFT JOIN silver.order__reject AS known ON found.reject_id = known.reject_id
UNION ALL
SELECT
  reject_id, source_relation, mapping, mapping_version, failed_rules, key_values, raw,
  _load_id, _ingested_at, _source_row_id, first_seen, last_seen,
  (CURRENT_TIMESTAMP AT TIME ZONE 'UTC') AS resolved_at
FROM unfound;

-- after silver.order__reject
DELETE FROM silver.order__reject
WHERE last_seen < ((CURRENT_TIMESTAMP AT TIME ZONE 'UTC') - INTERVAL '90' DAY);

-- silver.order_line__staged
WITH extracted AS (
  SELECT
    CAST(CASE WHEN src.order_id ~ '^[ \t-\r\x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]*[+-]?[0-9]+([.]0*)?[ \t-\r\x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]*$' THEN CASE
      WHEN PG_INPUT_IS_VALID(SPLIT_PART(src.order_id, '.', 1), 'BIGINT') THEN SPLIT_PART(src.order_id, '.', 1)
      WHEN PG_INPUT_IS_VALID(SPLIT_PART(REGEXP_REPLACE(src.order_id, '[^!-~]', '', 'g'), '.', 1), 'BIGINT') THEN SPLIT_PART(REGEXP_REPLACE(src.order_id, '[^!-~]', '', 'g'), '.', 1)
    END END AS BIGINT) AS order_id,
    src.order_id AS _order_id,
    CAST(CASE WHEN src.line_number ~ '^[ \t-\r\x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]*[+-]?[0-9]+([.]0*)?[ \t-\r\x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]*$' THEN CASE
      WHEN PG_INPUT_IS_VALID(SPLIT_PART(src.line_number, '.', 1), 'BIGINT') THEN SPLIT_PART(src.line_number, '.', 1)
      WHEN PG_INPUT_IS_VALID(SPLIT_PART(REGEXP_REPLACE(src.line_number, '[^!-~]', '', 'g'), '.', 1), 'BIGINT') THEN SPLIT_PART(REGEXP_REPLACE(src.line_number, '[^!-~]', '', 'g'), '.', 1)
    END END AS BIGINT) AS line_number,
    src.line_number AS _line_number,
    src.sku AS _sku_text,
    CAST(CASE WHEN src.quantity ~ '^[ \t-\r\x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]*[+-]?[0-9]+([.]0*)?[ \t-\r\x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]*$' THEN CASE
      WHEN PG_INPUT_IS_VALID(SPLIT_PART(src.quantity, '.', 1), 'BIGINT') THEN SPLIT_PART(src.quantity, '.', 1)
      WHEN PG_INPUT_IS_VALID(SPLIT_PART(REGEXP_REPLACE(src.quantity, '[^!-~]', '', 'g'), '.', 1), 'BIGINT') THEN SPLIT_PART(REGEXP_REPLACE(src.quantity, '[^!-~]', '', 'g'), '.', 1)
    END END AS BIGINT) AS quantity,
    src.quantity AS _quantity,
    CAST(CASE WHEN src.price_pence ~ '^[ \t-\r\x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]*[+-]?[0-9]+([.]0*)?[ \t-\r\x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]*$' THEN CASE
      WHEN PG_INPUT_IS_VALID(SPLIT_PART(src.price_pence, '.', 1), 'BIGINT') THEN SPLIT_PART(src.price_pence, '.', 1)
      WHEN PG_INPUT_IS_VALID(SPLIT_PART(REGEXP_REPLACE(src.price_pence, '[^!-~]', '', 'g'), '.', 1), 'BIGINT') THEN SPLIT_PART(REGEXP_REPLACE(src.price_pence, '[^!-~]', '', 'g'), '.', 1)
    END END AS BIGINT) AS _price_pence_int,
    src.price_pence AS _price_pence
  FROM (
    SELECT
      src.order_id, src.line_number, src.quantity, src.price_pence, src.sku
    FROM shop_order_lines AS src
    OFFSET 0
  ) AS src
  OFFSET 0
), transformed AS (
  SELECT *,
    CASE
      WHEN UPPER(COALESCE('éiß', _sku_text)) = 'ÉIß' THEN UPPER(_sku_text)
      ELSE TO_JSON(REPLACE(UPPER(REPLACE(_sku_text, 'ß', 'ẞ') COLLATE "und-x-icu"), 'ẞ', 'ß')) #>> CAST(ARRAY[] AS TEXT[])
    END AS sku,
    CAST(CAST(_price_pence_int AS NUMERIC(120, 80)) / NULLIF(100, 0) AS NUMERIC(38, 9)) AS _price_divide
  FROM extracted
  OFFSET 0
), with_price AS (
  SELECT *,
    CASE WHEN ABS(ROUND(_price_divide, 2)) < 1e10 THEN CAST(_price_divide AS NUMERIC(12, 2)) END AS price
  FROM transformed
  OFFSET 0
), with_price_failed AS (
  SELECT *,
    (_price_pence_int IS NULL AND _price_pence ~ '[^ \t-\r\x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]')
    OR (price IS NULL AND _price_divide IS NOT NULL) AS _price_failed,
    CAST(quantity AS NUMERIC(38, 0)) * price AS _amount_multiply
  FROM with_price
  OFFSET 0
), with_amount AS (
  SELECT *,
    CASE WHEN ABS(ROUND(_amount_multiply, 2)) < 1e10 THEN CAST(_amount_multiply AS NUMERIC(12, 2)) END AS amount
  FROM with_price_failed
  OFFSET 0
), with_amount_failed AS (
  SELECT *,
    amount IS NULL AND _amount_multiply IS NOT NULL AS _amount_failed
  FROM with_amount
  OFFSET 0
), tested AS (
  SELECT *, quantity < 1 AS _quality_broke_quantity_range_min FROM with_amount_failed
), weighed AS (
  SELECT *,
    COALESCE(
      _amount_failed
      OR (line_number IS NULL AND _line_number ~ '[^ \t-\r\x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]')
      OR line_number IS NULL
      OR (order_id IS NULL AND _order_id ~ '[^ \t-\r\x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]')
      OR order_id IS NULL
      OR _price_failed
      OR (quantity IS NULL AND _quantity ~ '[^ \t-\r\x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]')
      OR _quality_broke_quantity_range_min,
      FALSE
    ) AS _quality_refused
  FROM tested
), judged AS (
  SELECT
    order_id, line_number, sku, quantity, price, amount,
    MD5(COALESCE(CAST(LENGTH(_line_number) AS VARCHAR) || ':' || _line_number, '-')
      || COALESCE(CAST(LENGTH(_order_id) AS VARCHAR) || ':' || _order_id, '-')
      || COALESCE(CAST(LENGTH(_price_pence) AS VARCHAR) || ':' || _price_pence, '-')
      || COALESCE(CAST(LENGTH(_quantity) AS VARCHAR) || ':' || _quantity, '-')
      || COALESCE(CAST(LENGTH(_sku_text) AS VARCHAR) || ':' || _sku_text, '-')) AS _quality_row,
    CASE WHEN TRUE IN (
      _amount_failed,
      (line_number IS NULL AND _line_number ~ '[^ \t-\r\x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]'),
      line_number IS NULL,
      (order_id IS NULL AND _order_id ~ '[^ \t-\r\x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]'),
      order_id IS NULL,
      _price_failed,
      (quantity IS NULL AND _quantity ~ '[^ \t-\r\x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]'),
      _quality_broke_quantity_range_min
    ) THEN CONCAT_WS(',',
      CASE WHEN _amount_failed THEN 'amount_coercible' END,
      CASE WHEN (line_number IS NULL AND _line_number ~ '[^ \t-\r\x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]') THEN 'line_number_coercible' END,
      CASE WHEN line_number IS NULL THEN 'line_number_not_null' END,
      CASE WHEN (order_id IS NULL AND _order_id ~ '[^ \t-\r\x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]') THEN 'order_id_coercible' END,
      CASE WHEN order_id IS NULL THEN 'order_id_not_null' END,
      CASE WHEN _price_failed THEN 'price_coercible' END,
      CASE WHEN (quantity IS NULL AND _quantity ~ '[^ \t-\r\x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]') THEN 'quantity_coercible' END,
      CASE WHEN _quality_broke_quantity_range_min THEN 'quantity_range_min' END
    ) END AS _quality_own_failed,
    _quality_refused,
    JSONB_BUILD_OBJECT(
      'line_number', _line_number,
      'order_id', _order_id,
      'price_pence', _price_pence,
      'quantity', _quantity,
      'sku', _sku_text
    ) AS _quality_raw
  FROM weighed
  OFFSET 0
), parents_line_of_order AS (
  SELECT DISTINCT order_id AS _quality_key_1 FROM silver."order"
), parents_line_of_product AS (
  SELECT DISTINCT sku AS _quality_key_1 FROM silver.product
), referenced AS (
  SELECT judged.*,
    judged.order_id IS NOT NULL AND parents_line_of_order._quality_key_1 IS NULL AS _quality_broke_line_of_order_referential,
    judged.sku IS NOT NULL AND parents_line_of_product._quality_key_1 IS NULL AS _quality_broke_line_of_product_referential
  FROM judged
  LEFT JOIN parents_line_of_order ON judged.order_id = parents_line_of_order._quality_key_1
  LEFT JOIN parents_line_of_product ON judged.sku = parents_line_of_product._quality_key_1
), routed AS (
  SELECT *,
    CASE
      WHEN _quality_refused OR _quality_broke_line_of_order_referential THEN 'quarantined'
      ELSE 'kept'
    END AS _quality_outcome,
    NULLIF(CONCAT_WS(',',
      _quality_own_failed,
      CASE WHEN TRUE IN (_quality_broke_line_of_order_referential, _quality_broke_line_of_product_referential) THEN CONCAT_WS(',',
        CASE WHEN _quality_broke_line_of_order_referential THEN 'line_of_order_referential' END,
        CASE WHEN _quality_broke_line_of_product_referential THEN 'line_of_product_referential' END
      ) END
    ), '') AS _quality_failed
  FROM referenced
)
SELECT
  order_id, line_number, sku, quantity, price, amount, _quality_row, _quality_outcome,
  _quality_failed,
  CASE WHEN _quality_outcome = 'quarantined' THEN _quality_raw END AS _quality_raw
FROM routed;

-- before silver.order_line
WITH last_build AS (
  SELECT * FROM silver.order_line__built AS receipt
), breaches AS (
  SELECT 'key_unique' AS rule_name,
    'order_id=' || CAST(order_id AS TEXT) || ' line_number=' || CAST(line_number AS TEXT) AS offender,
    COUNT(*) AS row_count
  FROM silver.order_line__staged
  WHERE _quality_outcome = 'kept' AND order_id IS NOT NULL AND line_number IS NOT NULL
  GROUP BY order_id, line_number
  HAVING COUNT(*) > 1 AND (
    SELECT COUNT(DISTINCT _hash) < COUNT(*)
    FROM (
      SELECT HASH_RECORD_EXTENDED(ROW(_keys.*), 0) AS _hash
      FROM (
        SELECT order_id, line_number
        FROM silver.order_line__staged
        WHERE _quality_outcome = 'kept' AND order_id IS NOT NULL AND line_number IS NOT NULL
      ) AS _keys OFFSET 0
    ) AS _hashes
  )
  UNION ALL
  SELECT 'max_loss',
    'it has ' || CAST(rows_before AS TEXT) || ' and would have ' || CAST(rows_after AS TEXT)
      || ': look for a source that is short, or rows that are newly rejected or excluded'
      || '; to allow it once, set BLOOMERY_ALLOW_LOSS=order_line',
    rows_before - rows_after
  FROM (
    SELECT
      COUNT(*) AS rows_before,
      (SELECT COUNT(*) FROM silver.order_line__staged WHERE _quality_outcome = 'kept') AS rows_after,
      EXISTS (SELECT 1 FROM last_build WHERE spec_stamp <> 'e6176b7100a8a1ed') AS is_edited
    FROM silver.order_line AS published
    WHERE valid_to IS NULL
  ) AS counts
  WHERE NOT (FALSE OR FALSE)
    AND rows_before > rows_after
    AND (rows_after = 0 OR (rows_before >= 100 AND rows_after * 2 < rows_before AND NOT is_edited))
  UNION ALL
  SELECT 'stored_rows',
    'only the warehouse holds them, and the new materialization or history drops them'
      || '; to allow it once, set BLOOMERY_ALLOW_LOSS=order_line',
    SUM(lost)
  FROM (
    SELECT GREATEST(SUM(_quality_surplus), SUM(_quality_ended)) AS lost
    FROM (
      SELECT
        order_id, line_number,
        1 AS _quality_surplus,
        CASE
          WHEN EXISTS (SELECT 1 FROM last_build WHERE keeps IN ('observed versions'))
            AND valid_to IS NOT NULL
          THEN 1
          ELSE 0
        END AS _quality_ended
      FROM silver.order_line AS published
      UNION ALL
      SELECT
        CAST(order_id AS TEXT) AS order_id,
        CAST(line_number AS TEXT) AS line_number,
        -1 AS _quality_surplus, 0 AS _quality_ended
      FROM silver.order_line__staged
    ) AS both_sides
    WHERE EXISTS (
      SELECT 1
      FROM last_build
      WHERE keeps IN ('observed versions', 'dated versions', 'departed rows')
    )
    GROUP BY order_id, line_number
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
SELECT CAST('entity ''order_line'' is not published: '
  || STRING_AGG(finding, '; ' ORDER BY (finding COLLATE "C")) AS BOOLEAN) AS is_blocked
FROM findings
HAVING COUNT(*) > 0;

-- silver.order_line
SELECT
  order_id, line_number, sku, quantity, price, amount,
  COALESCE(
    CASE WHEN STRING_TO_ARRAY(_quality_failed, ',') IS NOT NULL THEN ARRAY(SELECT _name FROM UNNEST(STRING_TO_ARRAY(_quality_failed, ',')) AS _names(_name) ORDER BY _name COLLATE "C") END,
    ARRAY_REMOVE(CAST(ARRAY[] AS TEXT[]), NULL)
  ) AS _quality_flags,
  _quality_failed IS NULL AS _quality_ok
FROM silver.order_line__staged
WHERE _quality_outcome = 'kept';

-- check order_line__key_unique
SELECT 'key_unique' AS rule_name,
  'order_id=' || CAST(order_id AS TEXT) || ' line_number=' || CAST(line_number AS TEXT) AS offender,
  COUNT(*) AS row_count
FROM silver.order_line
WHERE order_id IS NOT NULL AND line_number IS NOT NULL
GROUP BY order_id, line_number
HAVING COUNT(*) > 1 AND (
  SELECT COUNT(DISTINCT _hash) < COUNT(*)
  FROM (
    SELECT HASH_RECORD_EXTENDED(ROW(_keys.*), 0) AS _hash
    FROM (
      SELECT order_id, line_number
      FROM silver.order_line
      WHERE order_id IS NOT NULL AND line_number IS NOT NULL
    ) AS _keys OFFSET 0
  ) AS _hashes
);

-- check order_line__all_coercible
SELECT
  _quality_failed AS rule_name,
  'order_id='
    || COALESCE(CAST(order_id AS TEXT), 'NULL')
    || ' line_number='
    || COALESCE(CAST(line_number AS TEXT), 'NULL') AS offender,
  1 AS row_count
FROM silver.order_line__staged
WHERE _quality_failed IS NOT NULL
  AND _quality_outcome IN ('kept', 'quarantined')
  AND STRPOS(',' || _quality_failed || ',', '_coercible,') > 0;

-- check order_line__all_not_null
SELECT
  _quality_failed AS rule_name,
  'order_id='
    || COALESCE(CAST(order_id AS TEXT), 'NULL')
    || ' line_number='
    || COALESCE(CAST(line_number AS TEXT), 'NULL') AS offender,
  1 AS row_count
FROM silver.order_line__staged
WHERE _quality_failed IS NOT NULL
  AND _quality_outcome IN ('kept', 'quarantined')
  AND STRPOS(',' || _quality_failed || ',', '_not_null,') > 0;

-- check order_line__line_of_order_referential
SELECT
  _quality_failed AS rule_name,
  'order_id='
    || COALESCE(CAST(order_id AS TEXT), 'NULL')
    || ' line_number='
    || COALESCE(CAST(line_number AS TEXT), 'NULL') AS offender,
  1 AS row_count
FROM silver.order_line__staged
WHERE _quality_failed IS NOT NULL
  AND _quality_outcome IN ('kept', 'quarantined')
  AND STRPOS(',' || _quality_failed || ',', ',line_of_order_referential,') > 0;

-- check order_line__line_of_product_referential
SELECT
  _quality_failed AS rule_name,
  'order_id='
    || COALESCE(CAST(order_id AS TEXT), 'NULL')
    || ' line_number='
    || COALESCE(CAST(line_number AS TEXT), 'NULL') AS offender,
  1 AS row_count
FROM silver.order_line__staged
WHERE _quality_failed IS NOT NULL
  AND _quality_outcome IN ('kept', 'quarantined')
  AND STRPOS(',' || _quality_failed || ',', ',line_of_product_referential,') > 0;

-- check order_line__quantity_range_min
SELECT
  _quality_failed AS rule_name,
  'order_id='
    || COALESCE(CAST(order_id AS TEXT), 'NULL')
    || ' line_number='
    || COALESCE(CAST(line_number AS TEXT), 'NULL') AS offender,
  1 AS row_count
FROM silver.order_line__staged
WHERE _quality_failed IS NOT NULL
  AND _quality_outcome IN ('kept', 'quarantined')
  AND STRPOS(',' || _quality_failed || ',', ',quantity_range_min,') > 0;

-- silver.order_line__reject
WITH identified AS (
  SELECT
    CAST('shop_order_lines' AS TEXT) AS source_relation,
    _quality_row || '-' || CAST(ROW_NUMBER() OVER (PARTITION BY _quality_row) AS TEXT) AS row_identity,
    COALESCE(
      CASE WHEN STRING_TO_ARRAY(_quality_failed, ',') IS NOT NULL THEN ARRAY(SELECT _name FROM UNNEST(STRING_TO_ARRAY(_quality_failed, ',')) AS _names(_name) ORDER BY _name COLLATE "C") END,
      ARRAY_REMOVE(CAST(ARRAY[] AS TEXT[]), NULL)
    ) AS failed_rules,
    JSONB_BUILD_OBJECT('order_id', order_id, 'line_number', line_number) AS key_values,
    _quality_raw AS raw,
    CAST(NULL AS TEXT) AS _load_id, CAST(NULL AS TIMESTAMP) AS _ingested_at,
    (CURRENT_TIMESTAMP AT TIME ZONE 'UTC') AS last_seen
  FROM silver.order_line__staged
  WHERE _quality_outcome = 'quarantined'
), quarantined AS (
  SELECT
    source_relation, row_identity, failed_rules, key_values, raw, _load_id, _ingested_at,
    last_seen,
    MD5(source_relation || ' ' || row_identity) AS reject_id,
    source_relation || '->order_line' AS mapping,
    CAST(1 AS BIGINT) AS mapping_version,
    row_identity AS _source_row_id
  FROM identified
), unfound AS (
  SELECT
    reject_id, source_relation, mapping, mapping_version, failed_rules, key_values, raw,
    _load_id, _ingested_at, _source_row_id, first_seen, last_seen, resolved_at
  FROM silver.order_line__reject AS known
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
LEFT JOIN silver.order_line__reject AS known ON found.reject_id = known.reject_id
UNION ALL
SELECT
  reject_id, source_relation, mapping, mapping_version, failed_rules, key_values, raw,
  _load_id, _ingested_at, _source_row_id, first_seen, last_seen,
  (CURRENT_TIMESTAMP AT TIME ZONE 'UTC') AS resolved_at
FROM unfound;

-- after silver.order_line__reject
DELETE FROM silver.order_line__reject
WHERE last_seen < ((CURRENT_TIMESTAMP AT TIME ZONE 'UTC') - INTERVAL '90' DAY);

-- silver.product__staged
WITH extracted AS (
  SELECT
    src.sku AS sku,
    src."name" AS "name",
    src.category AS category
  FROM (
    SELECT
      src.sku, src."name", src.category
    FROM shop_products AS src
    OFFSET 0
  ) AS src
  OFFSET 0
)
SELECT
  sku, "name", category,
  CAST(CASE WHEN sku IS NULL THEN 'sku_not_null' END AS TEXT) AS _quality_blocking
FROM extracted;

-- before silver.product
WITH last_build AS (
  SELECT * FROM silver.product__built AS receipt
), breaches AS (
  SELECT 'key_unique' AS rule_name,
    'sku=' || sku AS offender,
    COUNT(*) AS row_count
  FROM silver.product__staged
  WHERE sku IS NOT NULL
  GROUP BY sku
  HAVING COUNT(*) > 1 AND (
    SELECT COUNT(DISTINCT _hash) < COUNT(*)
    FROM (
      SELECT HASH_RECORD_EXTENDED(ROW(_keys.*), 0) AS _hash
      FROM (SELECT sku FROM silver.product__staged WHERE sku IS NOT NULL) AS _keys OFFSET 0
    ) AS _hashes
  )
  UNION ALL
  SELECT _quality_rule, 'sku=' || COALESCE(sku, 'NULL'), 1
  FROM silver.product__staged AS judged_row
  CROSS JOIN UNNEST(STRING_TO_ARRAY(judged_row._quality_blocking, ',')) AS broken(_quality_rule)
  WHERE _quality_blocking IS NOT NULL
  UNION ALL
  SELECT 'max_loss',
    'it has ' || CAST(rows_before AS TEXT) || ' and would have ' || CAST(rows_after AS TEXT)
      || ': look for a source that is short, or rows that are newly rejected or excluded'
      || '; to allow it once, set BLOOMERY_ALLOW_LOSS=product',
    rows_before - rows_after
  FROM (
    SELECT
      COUNT(*) AS rows_before,
      (SELECT COUNT(*) FROM silver.product__staged) AS rows_after,
      EXISTS (SELECT 1 FROM last_build WHERE spec_stamp <> '709d9fb390a53f2a') AS is_edited
    FROM silver.product AS published
    WHERE valid_to IS NULL
  ) AS counts
  WHERE NOT (FALSE OR FALSE)
    AND rows_before > rows_after
    AND (rows_after = 0 OR (rows_before >= 100 AND rows_after * 2 < rows_before AND NOT is_edited))
  UNION ALL
  SELECT 'stored_rows',
    'only the warehouse holds them, and the new materialization or history drops them'
      || '; to allow it once, set BLOOMERY_ALLOW_LOSS=product',
    SUM(lost)
  FROM (
    SELECT GREATEST(SUM(_quality_surplus), SUM(_quality_ended)) AS lost
    FROM (
      SELECT
        sku,
        1 AS _quality_surplus,
        CASE
          WHEN EXISTS (SELECT 1 FROM last_build WHERE keeps IN ('observed versions'))
            AND valid_to IS NOT NULL
          THEN 1
          ELSE 0
        END AS _quality_ended
      FROM silver.product AS published
      UNION ALL
      SELECT
        CAST(sku AS TEXT) AS sku,
        -1 AS _quality_surplus, 0 AS _quality_ended
      FROM silver.product__staged
    ) AS both_sides
    WHERE EXISTS (
      SELECT 1
      FROM last_build
      WHERE keeps IN ('observed versions', 'dated versions', 'departed rows')
    )
    GROUP BY sku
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
SELECT CAST('entity ''product'' is not published: '
  || STRING_AGG(finding, '; ' ORDER BY (finding COLLATE "C")) AS BOOLEAN) AS is_blocked
FROM findings
HAVING COUNT(*) > 0;

-- silver.product
SELECT
  sku, "name", category,
  ARRAY_REMOVE(CAST(ARRAY[] AS TEXT[]), NULL) AS _quality_flags,
  TRUE AS _quality_ok
FROM silver.product__staged;

-- check product__key_unique
SELECT 'key_unique' AS rule_name,
  'sku=' || sku AS offender,
  COUNT(*) AS row_count
FROM silver.product
WHERE sku IS NOT NULL
GROUP BY sku
HAVING COUNT(*) > 1 AND (
  SELECT COUNT(DISTINCT _hash) < COUNT(*)
  FROM (
    SELECT HASH_RECORD_EXTENDED(ROW(_keys.*), 0) AS _hash
    FROM (SELECT sku FROM silver.product WHERE sku IS NOT NULL) AS _keys OFFSET 0
  ) AS _hashes
);

-- check product__all_not_null
SELECT
  _quality_blocking AS rule_name,
  'sku=' || COALESCE(sku, 'NULL') AS offender,
  1 AS row_count
FROM silver.product__staged
WHERE _quality_blocking IS NOT NULL
  AND STRPOS(',' || _quality_blocking || ',', ',sku_not_null,') > 0;

-- gold.mart_order_lines
SELECT
  order_line.order_id, order_line.line_number, order_line.sku, order_line.quantity,
  order_line.price, order_line.amount,
  product_.sku AS product_sku,
  product_."name" AS product_name,
  product_.category AS product_category,
  order_.order_id AS order_order_id,
  order_.customer_id AS order_customer_id,
  order_.placed_at AS order_placed_at,
  order_.updated_at AS order_updated_at,
  order_.status AS order_status,
  order_.channel AS order_channel,
  CAST(order_.placed_at AS DATE) AS ordered_day,
  CAST(DATE_TRUNC('WEEK', CAST(order_.placed_at AS TIMESTAMP)) AS DATE) AS ordered_week,
  CAST(DATE_TRUNC('MONTH', CAST(order_.placed_at AS TIMESTAMP)) AS DATE) AS ordered_month,
  CAST(DATE_TRUNC('QUARTER', CAST(order_.placed_at AS TIMESTAMP)) AS DATE) AS ordered_quarter,
  CAST(DATE_TRUNC('YEAR', CAST(order_.placed_at AS TIMESTAMP)) AS DATE) AS ordered_year,
  NOT order_line._quality_ok AS has_quality_flags
FROM silver.order_line AS order_line
LEFT JOIN silver.product AS product_ ON order_line.sku = product_.sku
LEFT JOIN silver."order" AS order_ ON order_line.order_id = order_.order_id
WHERE order_.status <> 'cancelled';

-- gold.mart_orders
WITH order_line_summary AS (
  SELECT
    child.order_id AS _quality_key_1,
    CAST(SUM(child.amount) AS NUMERIC(38, 2)) AS total
  FROM silver.order_line AS child
  GROUP BY child.order_id
), flattened AS (
  SELECT
    "order".order_id, "order".customer_id, "order".placed_at, "order".updated_at,
    "order".status, "order".channel,
    customer_."name" AS customer_name,
    customer_.segment AS customer_segment,
    customer_.country AS customer_country,
    order_line_summary.total,
    CAST("order".placed_at AS DATE) AS ordered_day,
    CAST(DATE_TRUNC('WEEK', CAST("order".placed_at AS TIMESTAMP)) AS DATE) AS ordered_week,
    CAST(DATE_TRUNC('MONTH', CAST("order".placed_at AS TIMESTAMP)) AS DATE) AS ordered_month,
    CAST(DATE_TRUNC('QUARTER', CAST("order".placed_at AS TIMESTAMP)) AS DATE) AS ordered_quarter,
    CAST(DATE_TRUNC('YEAR', CAST("order".placed_at AS TIMESTAMP)) AS DATE) AS ordered_year,
    NOT "order"._quality_ok AS has_quality_flags
  FROM silver."order" AS "order"
  LEFT JOIN order_line_summary ON "order".order_id = order_line_summary._quality_key_1
  LEFT JOIN silver.customer AS customer_
    ON "order".customer_id = customer_.customer_id
    AND "order".placed_at >= customer_.valid_from
    AND (customer_.valid_to IS NULL OR "order".placed_at < customer_.valid_to)
), windowed_1 AS (
  SELECT *,
    ROW_NUMBER() OVER (PARTITION BY customer_id ORDER BY placed_at ASC NULLS LAST, order_id ASC NULLS LAST) AS _quality_window_1_1
  FROM flattened
)
SELECT
  order_id, customer_id, placed_at, updated_at, status, channel, customer_name,
  customer_segment, customer_country, total, ordered_day, ordered_week, ordered_month,
  ordered_quarter, ordered_year, has_quality_flags,
  _quality_window_1_1 > 1 AS is_repeat
FROM windowed_1;

-- gold.mart_data_quality
WITH counted AS (
  SELECT
    entity, mapping, rule, disposition, rows_evaluated, rows_failed, rows_quarantined,
    rows_deduped, rows_excluded
  FROM (
    WITH outcomes AS (
      SELECT
        CAST('customer' AS TEXT) AS judged,
        CAST('crm_customers' AS TEXT) || '->customer' AS read_by,
        _quality_outcome,
        NULLIF(CONCAT_WS(',', _quality_failed, _quality_repairs), '') AS broken,
        COUNT(*) AS row_count
      FROM silver.customer__ledger
      GROUP BY _quality_outcome, _quality_failed, _quality_repairs
      UNION ALL
      SELECT
        CAST('order' AS TEXT) AS judged,
        CAST('shop_orders' AS TEXT) || '->order' AS read_by,
        _quality_outcome,
        CAST(_quality_failed AS TEXT) AS broken,
        COUNT(*) AS row_count
      FROM silver.order__staged
      GROUP BY _quality_outcome, _quality_failed
      UNION ALL
      SELECT
        CAST('order_line' AS TEXT) AS judged,
        CAST('shop_order_lines' AS TEXT) || '->order_line' AS read_by,
        _quality_outcome,
        CAST(_quality_failed AS TEXT) AS broken,
        COUNT(*) AS row_count
      FROM silver.order_line__staged
      GROUP BY _quality_outcome, _quality_failed
      UNION ALL
      SELECT
        CAST('product' AS TEXT) AS judged,
        CAST('shop_products' AS TEXT) || '->product' AS read_by,
        CAST('kept' AS TEXT) AS _quality_outcome, CAST(NULL AS TEXT) AS broken,
        COUNT(*) AS row_count
      FROM silver.product__staged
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
      ('customer', 'crm_customers->customer', '(entity)', '(entity)'),
      ('customer', 'crm_customers->customer', 'changed_at_coercible', 'fail'),
      ('customer', 'crm_customers->customer', 'changed_at_not_null', 'fail'),
      ('customer', 'crm_customers->customer', 'customer_id_coercible', 'fail'),
      ('customer', 'crm_customers->customer', 'customer_id_not_null', 'fail'),
      ('customer', 'crm_customers->customer', 'email_pattern', 'flag'),
      ('customer', 'crm_customers->customer', 'segment_assert_enum', 'fail'),
      ('order', 'shop_orders->order', '(entity)', '(entity)'),
      ('order', 'shop_orders->order', 'customer_id_coercible', 'quarantine'),
      ('order', 'shop_orders->order', 'customer_id_not_null', 'quarantine'),
      ('order', 'shop_orders->order', 'order_id_coercible', 'quarantine'),
      ('order', 'shop_orders->order', 'order_id_not_null', 'quarantine'),
      ('order', 'shop_orders->order', 'placed_at_coercible', 'quarantine'),
      ('order', 'shop_orders->order', 'status_in_set', 'quarantine'),
      ('order', 'shop_orders->order', 'updated_at_coercible', 'fail'),
      ('order_line', 'shop_order_lines->order_line', '(entity)', '(entity)'),
      ('order_line', 'shop_order_lines->order_line', 'amount_coercible', 'quarantine'),
      ('order_line', 'shop_order_lines->order_line', 'line_number_coercible', 'quarantine'),
      ('order_line', 'shop_order_lines->order_line', 'line_number_not_null', 'quarantine'),
      ('order_line', 'shop_order_lines->order_line', 'line_of_order_referential', 'quarantine'),
      ('order_line', 'shop_order_lines->order_line', 'line_of_product_referential', 'flag'),
      ('order_line', 'shop_order_lines->order_line', 'order_id_coercible', 'quarantine'),
      ('order_line', 'shop_order_lines->order_line', 'order_id_not_null', 'quarantine'),
      ('order_line', 'shop_order_lines->order_line', 'price_coercible', 'quarantine'),
      ('order_line', 'shop_order_lines->order_line', 'quantity_coercible', 'quarantine'),
      ('order_line', 'shop_order_lines->order_line', 'quantity_range_min', 'quarantine'),
      ('product', 'shop_products->product', '(entity)', '(entity)'),
      ('product', 'shop_products->product', 'sku_not_null', 'fail')) AS rules(entity, mapping, rule, disposition)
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
