-- What each account pays at the end of each month, from its first subscription until today.
WITH customer AS (
  SELECT account_id, MIN(valid_from) AS since
  FROM subscription
  GROUP BY account_id
)
SELECT c.account_id, m.start AS month, COALESCE(SUM(s.fee), 0) AS mrr
FROM customer AS c
CROSS JOIN periods(c.since, run_date, 'month') AS m(start)
LEFT JOIN subscription AS s
  ON s.account_id = c.account_id
  AND s.valid_from < m.start + INTERVAL '1' MONTH
  AND (s.valid_to IS NULL OR s.valid_to >= m.start + INTERVAL '1' MONTH)
GROUP BY c.account_id, m.start
