# yaml-language-server: $schema=../.schemas/marts.json
marts_version: 1
marts:
  events:
    base: event
    flatten: [{date: happened_at, role: happened}]
    measures: [signups, purchases]
  sessions:
    base: session
    flatten: [{date: started_at, role: started}]
    measures: [sessions, visitors]
  touches:
    base: touch
    flatten: [{date: signed_up_at, role: signed_up}]
    measures: [attributed_signups]
  spend:
    base: spend
    flatten: [{date: day, role: spent}]
    measures: [cost]
