-- A session ends after 30 minutes without an event. Its first event says where it came from.
WITH marked AS (
  SELECT *, LAG(happened_at) OVER (PARTITION BY visitor ORDER BY happened_at) AS previous
  FROM event
),
numbered AS (
  SELECT *,
    COUNT_IF(previous IS NULL OR happened_at > previous + INTERVAL '30' MINUTE)
      OVER (PARTITION BY visitor ORDER BY happened_at) AS visit
  FROM marked
)
SELECT
  visitor,
  visit,
  MIN(happened_at) AS started_at,
  COALESCE(MIN_BY(utm_source, happened_at), 'direct') AS utm_source,
  COUNT_IF(name = 'page_view') AS pages
FROM numbered
GROUP BY visitor, visit
