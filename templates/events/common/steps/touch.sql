-- The sessions that led up to a signup share the credit for it equally.
SELECT
  s.visitor,
  s.visit,
  s.utm_source,
  e.signed_up_at,
  1 / COUNT(*) OVER (PARTITION BY s.visitor) AS credit
FROM session AS s
JOIN (
  SELECT visitor, MIN(happened_at) AS signed_up_at FROM event WHERE name = 'signup' GROUP BY visitor
) AS e ON e.visitor = s.visitor AND s.started_at <= e.signed_up_at
