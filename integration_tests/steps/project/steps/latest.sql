-- {{ a comment }} is not Jinja
WITH kept AS (SELECT * FROM readings WHERE meter <> :skip AND taken_at > :since)
SELECT meter, amount, taken_at
FROM kept
QUALIFY ROW_NUMBER() OVER (PARTITION BY meter ORDER BY id DESC) = 1
