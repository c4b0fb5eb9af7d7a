MODEL (name bronze.tracker_events, kind SEED (path '$root/seeds/tracker_events.csv'));
