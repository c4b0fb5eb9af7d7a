# yaml-language-server: $schema=../.schemas/tests.json
tests_version: 1
# `bloomery test` runs these in memory. A column that a row leaves out is NULL.
tests:
  bots_and_repeats_are_left_out:
    given:
      tracker_events:
        - {event_id: a, payload: {visitor: v1, utm: {source: Search}}}
        - {event_id: a, payload: {visitor: v1, utm: {source: Search}}}
        - {event_id: b, payload: {visitor: v2, bot: true}}
    expect:
      event: [{event_id: a, utm_source: search}]

  sessions_share_the_credit_for_a_signup:
    # An entity can be given too. It then stands in for its source.
    given:
      event:
        - {event_id: a, visitor: v1, name: page_view, happened_at: 2025-03-01 09:00, utm_source: search}
        - {event_id: b, visitor: v1, name: page_view, happened_at: 2025-03-01 09:30}
        - {event_id: c, visitor: v1, name: signup, happened_at: 2025-03-01 10:01}
    expect:
      session: [{visit: 1, pages: 2}, {visit: 2, pages: 0}]
    metrics:
      - {metrics: [attributed_signups], by: [channel], rows: [[search, 0.5], [direct, 0.5]]}
