-- What release 0.1.0 stored under dbt after two builds, with the runs dated in 2024. Never edit it.
create schema if not exists bronze;
create schema silver;

CREATE TABLE bronze.customers(id VARCHAR, segment VARCHAR);
insert into bronze."customers" values
  ('1', 'trade'),
  ('2', 'retail'),
  ('x', 'retail');

CREATE TABLE bronze.orders("event" VARCHAR, id VARCHAR, total VARCHAR, landed VARCHAR);
insert into bronze."orders" values
  ('c', '3', '30', '2024-01-01'),
  ('d', '3', '31', '2024-01-02');

CREATE TABLE bronze.prices(sku VARCHAR, since VARCHAR, cents VARCHAR);
insert into bronze."prices" values
  ('tea', '2024-03-01', '120');

CREATE TABLE bronze.visits("event" VARCHAR, id VARCHAR);
insert into bronze."visits" values
  ('a', '1'),
  ('b', 'two');

CREATE TABLE silver.customer(id BIGINT NOT NULL, segment VARCHAR, _quality_flags VARCHAR[] NOT NULL, _quality_ok BOOLEAN NOT NULL, valid_from TIMESTAMP NOT NULL, valid_to TIMESTAMP);
insert into silver."customer" values
  ('1', 'trade', '[]', 'true', '2024-03-05 16:44:28.211609', null),
  ('1', null, '[]', 'true', '1970-01-01 00:00:00', '2024-03-05 16:44:28.211609'),
  ('2', 'retail', '[]', 'true', '1970-01-01 00:00:00', null);

CREATE TABLE silver.customer__history(_quality_key VARCHAR, id BIGINT, segment VARCHAR, _quality_flags VARCHAR[], _quality_ok BOOLEAN, _quality_withdrawn BOOLEAN, _quality_shape VARCHAR, _quality_present VARCHAR, _quality_digest VARCHAR, _version_id VARCHAR, _version_recorded_at TIMESTAMP, valid_from TIMESTAMP, valid_to TIMESTAMP);
insert into silver."customer__history" values
  ('1:1', '1', 'trade', '[]', 'true', 'false', '969bc49fe72f02b4', '_quality_flags,_quality_ok,id,segment', '20c32cb93684997ee5eb0a292a415f4e', 'a33a7831fa95b8c3f68ef3d72be9cf1d', '2024-03-05 16:44:28.211609', '2024-03-05 16:44:28.211609', null),
  ('1:1', '1', null, '[]', 'true', 'false', '969bc49fe72f02b4', '_quality_flags,_quality_ok,id', '43c221066061ee26691afd2150a10aa8', '75ae4b14226b11a34df7ae9e52723296', '2024-03-05 16:44:19.212364', '2024-03-05 16:44:19.212364', '2024-03-05 16:44:28.211609'),
  ('1:2', '2', 'retail', '[]', 'true', 'false', '969bc49fe72f02b4', '_quality_flags,_quality_ok,id,segment', '81fd99b82257b3266e31931eeebeeb6f', '490609b9e08dabc75507073eef9619b8', '2024-03-05 16:44:19.212364', '2024-03-05 16:44:19.212364', null);

CREATE TABLE silver.customer__reject(reject_id VARCHAR, source_relation VARCHAR, "mapping" VARCHAR, mapping_version BIGINT, failed_rules VARCHAR[], key_values JSON, raw JSON, _load_id VARCHAR, _ingested_at TIMESTAMP, _source_row_id VARCHAR, first_seen TIMESTAMP, last_seen TIMESTAMP, resolved_at TIMESTAMP);
insert into silver."customer__reject" values
  ('d744bdd414ddb4f18823c82dc878feee', 'customers', 'customers->customer', '1', '[id_coercible, id_not_null]', '{"id":null}', '{"id":"x","segment":"retail"}', null, null, 'ebea32bbcdaf1e6e9a9c0f47a2e5e279-1', '2024-03-05 16:44:19.212364', '2024-03-05 16:44:28.211609', null);

CREATE TABLE silver."order"(id BIGINT NOT NULL, total DECIMAL(8,2), _ingested_at TIMESTAMP, _source_row_id VARCHAR, _quality_flags VARCHAR[] NOT NULL, _quality_ok BOOLEAN NOT NULL);
insert into silver."order" values
  ('1', '10.00', '2024-01-01 00:00:00', 'a', '[]', 'true'),
  ('3', '31.00', '2024-01-02 00:00:00', 'd', '[]', 'true');

CREATE TABLE silver.order__ledger(id BIGINT, total DECIMAL(8,2), _load_id VARCHAR, _ingested_at TIMESTAMP, _source_row_id VARCHAR, _source VARCHAR, _quality_row VARCHAR, _quality_position BIGINT, _quality_own_failed VARCHAR, _quality_own_blocking VARCHAR, _quality_refused BOOLEAN, _quality_repairs VARCHAR, _quality_raw JSON, _quality_outcome VARCHAR, _quality_failed VARCHAR, _quality_blocking VARCHAR, _quality_delivery BIGINT, _quality_seen_at TIMESTAMP, _quality_progress TIMESTAMP, _quality_spec VARCHAR, _quality_ranking VARCHAR);
insert into silver."order__ledger" values
  ('1', '10.00', null, '2024-01-01 00:00:00', 'a', 'orders', 'a', '0', null, null, 'false', null, null, 'kept', null, null, '1', '2024-03-05 16:44:19.212364', '2024-01-01 00:00:00', 'e5b12eb1f3d24933', '205af38709b46fe9'),
  ('2', '-5.00', null, '2024-01-01 00:00:00', 'b', 'orders', 'b', '0', 'total_range_min', null, 'true', null, '{"event":"b","id":"2","landed":"2024-01-01","total":"-5"}', 'quarantined', 'total_range_min', null, '1', '2024-03-05 16:44:19.212364', '2024-01-01 00:00:00', 'e5b12eb1f3d24933', '205af38709b46fe9'),
  ('3', '30.00', null, '2024-01-01 00:00:00', 'c', 'orders', 'c', '0', null, null, 'false', null, null, 'deduped', null, null, '1', '2024-03-05 16:44:28.211609', '2024-01-02 00:00:00', 'e5b12eb1f3d24933', '205af38709b46fe9'),
  ('3', '31.00', null, '2024-01-02 00:00:00', 'd', 'orders', 'd', '0', null, null, 'false', null, null, 'kept', null, null, '1', '2024-03-05 16:44:28.211609', '2024-01-02 00:00:00', 'e5b12eb1f3d24933', '205af38709b46fe9');

CREATE TABLE silver.order__reject(reject_id VARCHAR, source_relation VARCHAR, "mapping" VARCHAR, mapping_version BIGINT, failed_rules VARCHAR[], key_values JSON, raw JSON, _load_id VARCHAR, _ingested_at TIMESTAMP, _source_row_id VARCHAR, first_seen TIMESTAMP, last_seen TIMESTAMP, resolved_at TIMESTAMP);
insert into silver."order__reject" values
  ('ea0516505c775770e46861a72159c126', 'orders', 'orders->order', '1', '[total_range_min]', '{"id":2}', '{"event":"b","id":"2","landed":"2024-01-01","total":"-5"}', null, '2024-01-01 00:00:00', 'b', '2024-03-05 16:44:19.212364', '2024-03-05 16:44:19.212364', null);

CREATE TABLE silver.price(sku VARCHAR NOT NULL, since DATE NOT NULL, cents BIGINT, _quality_flags VARCHAR[] NOT NULL, _quality_ok BOOLEAN NOT NULL, valid_from TIMESTAMP NOT NULL, valid_to TIMESTAMP);
insert into silver."price" values
  ('tea', '2024-01-01', '100', '[]', 'true', '2024-01-01 00:00:00', '2024-03-01 00:00:00'),
  ('tea', '2024-03-01', '120', '[]', 'true', '2024-03-01 00:00:00', null);

CREATE TABLE silver.price__ledger(sku VARCHAR, since DATE, cents BIGINT, _load_id VARCHAR, _ingested_at TIMESTAMP, _source_row_id VARCHAR, _source VARCHAR, _quality_row VARCHAR, _quality_position BIGINT, _quality_own_failed VARCHAR, _quality_own_blocking VARCHAR, _quality_refused BOOLEAN, _quality_repairs VARCHAR, _quality_raw JSON, _quality_outcome VARCHAR, _quality_failed VARCHAR, _quality_blocking VARCHAR, _quality_delivery BIGINT, _quality_seen_at TIMESTAMP, _quality_progress TIMESTAMP, _quality_spec VARCHAR, _quality_ranking VARCHAR);
insert into silver."price__ledger" values
  ('tea', '2024-01-01', '100', null, null, null, 'prices', 'fe1a9f10ff75fea29f22acfd6923e3f5-1', '0', null, null, 'false', null, null, 'kept', null, null, '1', '2024-03-05 16:44:19.212364', '0001-01-01 00:00:00', '5a73d10355a1f12c', 'fd441845a922c96f'),
  ('tea', '2024-03-01', '120', null, null, null, 'prices', 'c26c524478672c262f68baca0aa9fce2-1', '0', null, null, 'false', null, null, 'kept', null, null, '1', '2024-03-05 16:44:28.211609', '0001-01-01 00:00:00', '5a73d10355a1f12c', 'fd441845a922c96f');

CREATE TABLE silver.visit(id BIGINT NOT NULL, _source_row_id VARCHAR, _quality_flags VARCHAR[] NOT NULL, _quality_ok BOOLEAN NOT NULL);
insert into silver."visit" values
  ('1', 'a', '[]', 'true');

CREATE TABLE silver.visit__reject(reject_id VARCHAR, source_relation VARCHAR, "mapping" VARCHAR, mapping_version BIGINT, failed_rules VARCHAR[], key_values JSON, raw JSON, _load_id VARCHAR, _ingested_at TIMESTAMP, _source_row_id VARCHAR, first_seen TIMESTAMP, last_seen TIMESTAMP, resolved_at TIMESTAMP);
insert into silver."visit__reject" values
  ('f20cab39311b9fb547c88517adfcebed', 'visits', 'visits->visit', '1', '[id_coercible, id_not_null]', '{"id":null}', '{"event":"b","id":"two"}', null, null, 'b', '2024-03-05 16:44:19.212364', '2024-03-05 16:44:28.211609', null);
