-- What commit 7496e77 stored under dbt after two builds. Never edit it.
create schema bronze;
create schema gold;
create schema silver;

CREATE TABLE bronze.baskets(basket VARCHAR, "day" VARCHAR, lines VARCHAR, _ingested_at VARCHAR);
insert into bronze."baskets" values
  ('2', '02/01/2024', '[{"sku":" b","euros":2},{"sku":"c","euros":3}]', '2024-01-02'),
  (null, '03/01/2024', '[{"sku":"d","euros":4}]', '2024-01-03'),
  ('4', '01/03/2024', '[{"sku":"e","euros":5}]', '2024-03-01');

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

CREATE TABLE bronze.rates(base VARCHAR, "quote" VARCHAR, rate VARCHAR, starts VARCHAR, ends VARCHAR);
insert into bronze."rates" values
  ('EUR', 'USD', '2', '2020-01-01', null);

CREATE TABLE bronze.visits("event" VARCHAR, id VARCHAR);
insert into bronze."visits" values
  ('a', '1'),
  ('b', 'two');

CREATE TABLE gold.mart_data_quality(entity VARCHAR, "mapping" VARCHAR, "rule" VARCHAR, disposition VARCHAR, rows_evaluated BIGINT, rows_failed BIGINT, rows_quarantined BIGINT, rows_deduped BIGINT, rows_excluded BIGINT, run_id VARCHAR, run_date DATE, run_day DATE, run_week DATE, run_month DATE, run_quarter DATE, run_year DATE);
insert into gold."mart_data_quality" values
  ('customer', 'customers->customer', '(entity)', '(entity)', '3', '0', '1', '0', '0', '80fefd4b-70ef-48e9-87ab-7d1417d6bd73', '2024-03-05', '2024-03-05', '2026-12-28', '2026-12-01', '2026-10-01', '2026-01-01'),
  ('customer', 'customers->customer', 'id_not_null', 'quarantine', '0', '1', '0', '0', '0', '80fefd4b-70ef-48e9-87ab-7d1417d6bd73', '2024-03-05', '2024-03-05', '2026-12-28', '2026-12-01', '2026-10-01', '2026-01-01'),
  ('line', 'baskets->line', '(entity)', '(entity)', '5', '0', '1', '0', '0', '80fefd4b-70ef-48e9-87ab-7d1417d6bd73', '2024-03-05', '2024-03-05', '2026-12-28', '2026-12-01', '2026-10-01', '2026-01-01'),
  ('line', 'baskets->line', '_ingested_at_not_null', 'fail', '0', '0', '0', '0', '0', '80fefd4b-70ef-48e9-87ab-7d1417d6bd73', '2024-03-05', '2024-03-05', '2026-12-28', '2026-12-01', '2026-10-01', '2026-01-01'),
  ('line', 'baskets->line', 'basket_coercible', 'quarantine', '0', '0', '0', '0', '0', '80fefd4b-70ef-48e9-87ab-7d1417d6bd73', '2024-03-05', '2024-03-05', '2026-12-28', '2026-12-01', '2026-10-01', '2026-01-01'),
  ('line', 'baskets->line', 'basket_not_null', 'quarantine', '0', '1', '0', '0', '0', '80fefd4b-70ef-48e9-87ab-7d1417d6bd73', '2024-03-05', '2024-03-05', '2026-12-28', '2026-12-01', '2026-10-01', '2026-01-01'),
  ('line', 'baskets->line', 'label_length_max', 'flag', '0', '0', '0', '0', '0', '80fefd4b-70ef-48e9-87ab-7d1417d6bd73', '2024-03-05', '2024-03-05', '2026-12-28', '2026-12-01', '2026-10-01', '2026-01-01'),
  ('line', 'baskets->line', 'place_not_null', 'quarantine', '0', '0', '0', '0', '0', '80fefd4b-70ef-48e9-87ab-7d1417d6bd73', '2024-03-05', '2024-03-05', '2026-12-28', '2026-12-01', '2026-10-01', '2026-01-01'),
  ('line', 'baskets->line', 'sku_unique', 'flag', '0', '0', '0', '0', '0', '80fefd4b-70ef-48e9-87ab-7d1417d6bd73', '2024-03-05', '2024-03-05', '2026-12-28', '2026-12-01', '2026-10-01', '2026-01-01'),
  ('line', 'baskets->line', 'usd_coercible', 'quarantine', '0', '0', '0', '0', '0', '80fefd4b-70ef-48e9-87ab-7d1417d6bd73', '2024-03-05', '2024-03-05', '2026-12-28', '2026-12-01', '2026-10-01', '2026-01-01'),
  ('order', 'orders->order', '_ingested_at_not_null', 'fail', '0', '0', '0', '0', '0', '80fefd4b-70ef-48e9-87ab-7d1417d6bd73', '2024-03-05', '2024-03-05', '2026-12-28', '2026-12-01', '2026-10-01', '2026-01-01'),
  ('order', 'orders->order', 'total_range_min', 'quarantine', '0', '1', '0', '0', '0', '80fefd4b-70ef-48e9-87ab-7d1417d6bd73', '2024-03-05', '2024-03-05', '2026-12-28', '2026-12-01', '2026-10-01', '2026-01-01'),
  ('price', 'prices->price', '(entity)', '(entity)', '2', '0', '0', '0', '0', '80fefd4b-70ef-48e9-87ab-7d1417d6bd73', '2024-03-05', '2024-03-05', '2026-12-28', '2026-12-01', '2026-10-01', '2026-01-01'),
  ('price', 'prices->price', 'cents_coercible', 'fail', '0', '0', '0', '0', '0', '80fefd4b-70ef-48e9-87ab-7d1417d6bd73', '2024-03-05', '2024-03-05', '2026-12-28', '2026-12-01', '2026-10-01', '2026-01-01'),
  ('price', 'prices->price', 'sku_not_null', 'fail', '0', '0', '0', '0', '0', '80fefd4b-70ef-48e9-87ab-7d1417d6bd73', '2024-03-05', '2024-03-05', '2026-12-28', '2026-12-01', '2026-10-01', '2026-01-01'),
  ('rate', 'rates->rate', 'ends_coercible', 'fail', '0', '0', '0', '0', '0', '80fefd4b-70ef-48e9-87ab-7d1417d6bd73', '2024-03-05', '2024-03-05', '2026-12-28', '2026-12-01', '2026-10-01', '2026-01-01'),
  ('rate', 'rates->rate', 'rate_coercible', 'fail', '0', '0', '0', '0', '0', '80fefd4b-70ef-48e9-87ab-7d1417d6bd73', '2024-03-05', '2024-03-05', '2026-12-28', '2026-12-01', '2026-10-01', '2026-01-01'),
  ('visit', 'visits->visit', '_source_row_id_not_null', 'fail', '0', '0', '0', '0', '0', '80fefd4b-70ef-48e9-87ab-7d1417d6bd73', '2024-03-05', '2024-03-05', '2026-12-28', '2026-12-01', '2026-10-01', '2026-01-01'),
  ('visit', 'visits->visit', 'id_coercible', 'quarantine', '0', '1', '0', '0', '0', '80fefd4b-70ef-48e9-87ab-7d1417d6bd73', '2024-03-05', '2024-03-05', '2026-12-28', '2026-12-01', '2026-10-01', '2026-01-01'),
  ('customer', 'customers->customer', 'id_coercible', 'quarantine', '0', '1', '0', '0', '0', '80fefd4b-70ef-48e9-87ab-7d1417d6bd73', '2024-03-05', '2024-03-05', '2026-12-28', '2026-12-01', '2026-10-01', '2026-01-01'),
  ('line', 'baskets->line', 'day_coercible', 'quarantine', '0', '0', '0', '0', '0', '80fefd4b-70ef-48e9-87ab-7d1417d6bd73', '2024-03-05', '2024-03-05', '2026-12-28', '2026-12-01', '2026-10-01', '2026-01-01'),
  ('line', 'baskets->line', 'place_coercible', 'quarantine', '0', '0', '0', '0', '0', '80fefd4b-70ef-48e9-87ab-7d1417d6bd73', '2024-03-05', '2024-03-05', '2026-12-28', '2026-12-01', '2026-10-01', '2026-01-01'),
  ('line', 'baskets->line', 'sku_coercible', 'quarantine', '0', '0', '0', '0', '0', '80fefd4b-70ef-48e9-87ab-7d1417d6bd73', '2024-03-05', '2024-03-05', '2026-12-28', '2026-12-01', '2026-10-01', '2026-01-01'),
  ('order', 'orders->order', '(entity)', '(entity)', '3', '0', '1', '1', '0', '80fefd4b-70ef-48e9-87ab-7d1417d6bd73', '2024-03-05', '2024-03-05', '2026-12-28', '2026-12-01', '2026-10-01', '2026-01-01'),
  ('order', 'orders->order', '_source_row_id_not_null', 'fail', '0', '0', '0', '0', '0', '80fefd4b-70ef-48e9-87ab-7d1417d6bd73', '2024-03-05', '2024-03-05', '2026-12-28', '2026-12-01', '2026-10-01', '2026-01-01'),
  ('order', 'orders->order', 'id_coercible', 'quarantine', '0', '0', '0', '0', '0', '80fefd4b-70ef-48e9-87ab-7d1417d6bd73', '2024-03-05', '2024-03-05', '2026-12-28', '2026-12-01', '2026-10-01', '2026-01-01'),
  ('order', 'orders->order', 'id_not_null', 'quarantine', '0', '0', '0', '0', '0', '80fefd4b-70ef-48e9-87ab-7d1417d6bd73', '2024-03-05', '2024-03-05', '2026-12-28', '2026-12-01', '2026-10-01', '2026-01-01'),
  ('order', 'orders->order', 'total_coercible', 'quarantine', '0', '0', '0', '0', '0', '80fefd4b-70ef-48e9-87ab-7d1417d6bd73', '2024-03-05', '2024-03-05', '2026-12-28', '2026-12-01', '2026-10-01', '2026-01-01'),
  ('price', 'prices->price', 'since_coercible', 'fail', '0', '0', '0', '0', '0', '80fefd4b-70ef-48e9-87ab-7d1417d6bd73', '2024-03-05', '2024-03-05', '2026-12-28', '2026-12-01', '2026-10-01', '2026-01-01'),
  ('price', 'prices->price', 'since_not_null', 'fail', '0', '0', '0', '0', '0', '80fefd4b-70ef-48e9-87ab-7d1417d6bd73', '2024-03-05', '2024-03-05', '2026-12-28', '2026-12-01', '2026-10-01', '2026-01-01'),
  ('rate', 'rates->rate', '(entity)', '(entity)', '1', '0', '0', '0', '0', '80fefd4b-70ef-48e9-87ab-7d1417d6bd73', '2024-03-05', '2024-03-05', '2026-12-28', '2026-12-01', '2026-10-01', '2026-01-01'),
  ('rate', 'rates->rate', 'base_not_null', 'fail', '0', '0', '0', '0', '0', '80fefd4b-70ef-48e9-87ab-7d1417d6bd73', '2024-03-05', '2024-03-05', '2026-12-28', '2026-12-01', '2026-10-01', '2026-01-01'),
  ('rate', 'rates->rate', 'starts_coercible', 'fail', '0', '0', '0', '0', '0', '80fefd4b-70ef-48e9-87ab-7d1417d6bd73', '2024-03-05', '2024-03-05', '2026-12-28', '2026-12-01', '2026-10-01', '2026-01-01'),
  ('visit', 'visits->visit', '(entity)', '(entity)', '2', '0', '1', '0', '0', '80fefd4b-70ef-48e9-87ab-7d1417d6bd73', '2024-03-05', '2024-03-05', '2026-12-28', '2026-12-01', '2026-10-01', '2026-01-01'),
  ('visit', 'visits->visit', 'id_not_null', 'quarantine', '0', '1', '0', '0', '0', '80fefd4b-70ef-48e9-87ab-7d1417d6bd73', '2024-03-05', '2024-03-05', '2026-12-28', '2026-12-01', '2026-10-01', '2026-01-01');

CREATE TABLE silver.customer(id BIGINT NOT NULL, segment VARCHAR, _quality_flags VARCHAR[] NOT NULL, _quality_ok BOOLEAN NOT NULL, valid_from TIMESTAMP NOT NULL, valid_to TIMESTAMP);
insert into silver."customer" values
  ('1', null, '[]', 'true', '1970-01-01 00:00:00', '2024-03-05 17:31:54.201895'),
  ('1', 'trade', '[]', 'true', '2024-03-05 17:31:54.201895', null),
  ('2', 'retail', '[]', 'true', '1970-01-01 00:00:00', null);

CREATE TABLE silver.customer__history(_quality_key VARCHAR, id BIGINT, segment VARCHAR, _quality_flags VARCHAR[], _quality_ok BOOLEAN, _quality_withdrawn BOOLEAN, _quality_shape VARCHAR, _quality_present VARCHAR, _quality_digest VARCHAR, _version_id VARCHAR, _version_recorded_at TIMESTAMP, valid_from TIMESTAMP, valid_to TIMESTAMP);
insert into silver."customer__history" values
  ('1:1', '1', null, '[]', 'true', 'false', '969bc49fe72f02b4', '_quality_flags,_quality_ok,id', '43c221066061ee26691afd2150a10aa8', '414948b9c05590aa846b3f1c7dd8e8af', '2024-03-05 17:31:41.977291', '2024-03-05 17:31:41.977291', '2024-03-05 17:31:54.201895'),
  ('1:2', '2', 'retail', '[]', 'true', 'false', '969bc49fe72f02b4', '_quality_flags,_quality_ok,id,segment', '81fd99b82257b3266e31931eeebeeb6f', '1779a925d22bd9636e75d2a475aca387', '2024-03-05 17:31:41.977291', '2024-03-05 17:31:41.977291', null),
  ('1:1', '1', 'trade', '[]', 'true', 'false', '969bc49fe72f02b4', '_quality_flags,_quality_ok,id,segment', '20c32cb93684997ee5eb0a292a415f4e', '4a0174e03272b7b729e740255d61f2f7', '2024-03-05 17:31:54.201895', '2024-03-05 17:31:54.201895', null);

CREATE TABLE silver.customer__reject(reject_id VARCHAR, source_relation VARCHAR, "mapping" VARCHAR, mapping_version BIGINT, failed_rules VARCHAR[], key_values JSON, raw JSON, _load_id VARCHAR, _ingested_at TIMESTAMP, _source_row_id VARCHAR, first_seen TIMESTAMP, last_seen TIMESTAMP, resolved_at TIMESTAMP);
insert into silver."customer__reject" values
  ('d744bdd414ddb4f18823c82dc878feee', 'customers', 'customers->customer', '1', '[id_coercible, id_not_null]', '{"id":null}', '{"id":"x","segment":"retail"}', null, null, 'ebea32bbcdaf1e6e9a9c0f47a2e5e279-1', '2024-03-05 17:31:41.977291', '2024-03-05 17:31:54.201895', null);

CREATE TABLE silver.customer__staged(id BIGINT, segment VARCHAR, _quality_row VARCHAR, _quality_outcome VARCHAR, _quality_failed VARCHAR, _quality_raw JSON);
insert into silver."customer__staged" values
  ('1', 'trade', null, 'kept', null, null),
  ('2', 'retail', null, 'kept', null, null),
  (null, 'retail', 'ebea32bbcdaf1e6e9a9c0f47a2e5e279', 'quarantined', 'id_coercible,id_not_null', '{"id":"x","segment":"retail"}');

CREATE TABLE silver.line(basket BIGINT NOT NULL, place BIGINT NOT NULL, "day" DATE, sku VARCHAR, "label" VARCHAR, usd DECIMAL(9,2), _ingested_at TIMESTAMP, _quality_flags VARCHAR[] NOT NULL, _quality_ok BOOLEAN NOT NULL);
insert into silver."line" values
  ('2', '1', '2024-01-02', 'C', 'C!', '6.00', '2024-01-02 00:00:00', '[]', 'true'),
  ('1', '0', '2024-01-01', 'A', 'A!', '2.00', '2024-01-01 00:00:00', '[]', 'true'),
  ('2', '0', '2024-01-02', 'B', 'B!', '4.00', '2024-01-02 00:00:00', '[]', 'true'),
  ('4', '0', '2024-03-01', 'E', 'E!', '10.00', '2024-03-01 00:00:00', '[]', 'true');

CREATE TABLE silver.line__ledger(basket BIGINT, place BIGINT, "day" DATE, sku VARCHAR, "label" VARCHAR, usd DECIMAL(9,2), _load_id VARCHAR, _ingested_at TIMESTAMP, _source_row_id VARCHAR, _source VARCHAR, _quality_row VARCHAR, _quality_position BIGINT, _quality_own_failed VARCHAR, _quality_own_blocking VARCHAR, _quality_refused BOOLEAN, _quality_repairs VARCHAR, _quality_raw JSON, _quality_outcome VARCHAR, _quality_failed VARCHAR, _quality_blocking VARCHAR, _quality_delivery BIGINT, _quality_seen_at TIMESTAMP, _quality_progress TIMESTAMP, _quality_spec VARCHAR, _quality_ranking VARCHAR);
insert into silver."line__ledger" values
  (null, '0', '2024-01-03', 'D', 'D!', '8.00', null, '2024-01-03 00:00:00', null, 'baskets', '575b6cd317487197ddf0019891da4a72-1', '0', 'basket_not_null', null, 'true', null, '{"lines":"[{\"sku\":\"d\",\"euros\":4}]","_ingested_at":"2024-01-03","basket":null,"day":"03/01/2024","@":"{\"sku\":\"d\",\"euros\":4}","@index":0}', 'quarantined', 'basket_not_null', null, '1', '2024-03-05 17:31:41.977291', '2024-01-03 00:00:00', '84f0fb8523312fe4', '49a6ff14f4652326'),
  ('2', '1', '2024-01-02', 'C', 'C!', '6.00', null, '2024-01-02 00:00:00', null, 'baskets', '9a24cddb87d6aee00b19ca961073f2d4-1', '1', null, null, 'false', null, null, 'kept', null, null, '1', '2024-03-05 17:31:41.977291', '2024-01-02 00:00:00', '84f0fb8523312fe4', '49a6ff14f4652326'),
  ('1', '0', '2024-01-01', 'A', 'A!', '2.00', null, '2024-01-01 00:00:00', null, 'baskets', 'fb7d3ab1be9ac985c3dd4d78230163bf-1', '0', null, null, 'false', null, null, 'kept', null, null, '1', '2024-03-05 17:31:41.977291', '2024-01-01 00:00:00', '84f0fb8523312fe4', '49a6ff14f4652326'),
  ('2', '0', '2024-01-02', 'B', 'B!', '4.00', null, '2024-01-02 00:00:00', null, 'baskets', '1a46cc070718906c3b3b1cbc3a6e29ce-1', '0', null, null, 'false', null, null, 'kept', null, null, '1', '2024-03-05 17:31:41.977291', '2024-01-02 00:00:00', '84f0fb8523312fe4', '49a6ff14f4652326'),
  ('4', '0', '2024-03-01', 'E', 'E!', '10.00', null, '2024-03-01 00:00:00', null, 'baskets', '23178d3590bbae06c8c1e308fba08bcb-1', '0', null, null, 'false', null, null, 'kept', null, null, '1', '2024-03-05 17:31:54.201895', '2024-03-01 00:00:00', '84f0fb8523312fe4', '49a6ff14f4652326');

CREATE TABLE silver.line__reject(reject_id VARCHAR, source_relation VARCHAR, "mapping" VARCHAR, mapping_version BIGINT, failed_rules VARCHAR[], key_values JSON, raw JSON, _load_id VARCHAR, _ingested_at TIMESTAMP, _source_row_id VARCHAR, first_seen TIMESTAMP, last_seen TIMESTAMP, resolved_at TIMESTAMP);
insert into silver."line__reject" values
  ('d8285d7c36be2110a45d64fc38013345', 'baskets', 'baskets->line', '1', '[basket_not_null]', '{"basket":null,"place":0}', '{"lines":"[{\"sku\":\"d\",\"euros\":4}]","_ingested_at":"2024-01-03","basket":null,"day":"03/01/2024","@":"{\"sku\":\"d\",\"euros\":4}","@index":0}', null, '2024-01-03 00:00:00', '575b6cd317487197ddf0019891da4a72-1', '2024-03-05 17:31:41.977291', '2024-03-05 17:31:41.977291', null);

CREATE TABLE silver."order"(id BIGINT NOT NULL, total DECIMAL(8,2), _ingested_at TIMESTAMP, _source_row_id VARCHAR, _quality_flags VARCHAR[] NOT NULL, _quality_ok BOOLEAN NOT NULL);
insert into silver."order" values
  ('1', '10.00', '2024-01-01 00:00:00', 'a', '[]', 'true'),
  ('3', '31.00', '2024-01-02 00:00:00', 'd', '[]', 'true');

CREATE TABLE silver.order__ledger(id BIGINT, total DECIMAL(8,2), _load_id VARCHAR, _ingested_at TIMESTAMP, _source_row_id VARCHAR, _source VARCHAR, _quality_row VARCHAR, _quality_position BIGINT, _quality_own_failed VARCHAR, _quality_own_blocking VARCHAR, _quality_refused BOOLEAN, _quality_repairs VARCHAR, _quality_raw JSON, _quality_outcome VARCHAR, _quality_failed VARCHAR, _quality_blocking VARCHAR, _quality_delivery BIGINT, _quality_seen_at TIMESTAMP, _quality_progress TIMESTAMP, _quality_spec VARCHAR, _quality_ranking VARCHAR);
insert into silver."order__ledger" values
  ('1', '10.00', null, '2024-01-01 00:00:00', 'a', 'orders', 'a', '0', null, null, 'false', null, null, 'kept', null, null, '1', '2024-03-05 17:31:41.977291', '2024-01-01 00:00:00', 'e5b12eb1f3d24933', '205af38709b46fe9'),
  ('2', '-5.00', null, '2024-01-01 00:00:00', 'b', 'orders', 'b', '0', 'total_range_min', null, 'true', null, '{"event":"b","id":"2","landed":"2024-01-01","total":"-5"}', 'quarantined', 'total_range_min', null, '1', '2024-03-05 17:31:41.977291', '2024-01-01 00:00:00', 'e5b12eb1f3d24933', '205af38709b46fe9'),
  ('3', '31.00', null, '2024-01-02 00:00:00', 'd', 'orders', 'd', '0', null, null, 'false', null, null, 'kept', null, null, '2', '2024-03-05 17:31:54.201895', '2024-01-02 00:00:00', 'e5b12eb1f3d24933', '205af38709b46fe9'),
  ('3', '30.00', null, '2024-01-01 00:00:00', 'c', 'orders', 'c', '0', null, null, 'false', null, null, 'deduped', null, null, '1', '2024-03-05 17:31:54.201895', '2024-01-01 00:00:00', 'e5b12eb1f3d24933', '205af38709b46fe9');

CREATE TABLE silver.order__reject(reject_id VARCHAR, source_relation VARCHAR, "mapping" VARCHAR, mapping_version BIGINT, failed_rules VARCHAR[], key_values JSON, raw JSON, _load_id VARCHAR, _ingested_at TIMESTAMP, _source_row_id VARCHAR, first_seen TIMESTAMP, last_seen TIMESTAMP, resolved_at TIMESTAMP);
insert into silver."order__reject" values
  ('ea0516505c775770e46861a72159c126', 'orders', 'orders->order', '1', '[total_range_min]', '{"id":2}', '{"event":"b","id":"2","landed":"2024-01-01","total":"-5"}', null, '2024-01-01 00:00:00', 'b', '2024-03-05 17:31:41.977291', '2024-03-05 17:31:41.977291', null);

CREATE TABLE silver.price(sku VARCHAR NOT NULL, since DATE NOT NULL, cents BIGINT, _quality_flags VARCHAR[] NOT NULL, _quality_ok BOOLEAN NOT NULL, valid_from TIMESTAMP NOT NULL, valid_to TIMESTAMP);
insert into silver."price" values
  ('tea', '2024-01-01', '100', '[]', 'true', '2024-01-01 00:00:00', '2024-03-01 00:00:00'),
  ('tea', '2024-03-01', '120', '[]', 'true', '2024-03-01 00:00:00', null);

CREATE TABLE silver.price__ledger(sku VARCHAR, since DATE, cents BIGINT, _load_id VARCHAR, _ingested_at TIMESTAMP, _source_row_id VARCHAR, _source VARCHAR, _quality_row VARCHAR, _quality_position BIGINT, _quality_own_failed VARCHAR, _quality_own_blocking VARCHAR, _quality_refused BOOLEAN, _quality_repairs VARCHAR, _quality_raw JSON, _quality_outcome VARCHAR, _quality_failed VARCHAR, _quality_blocking VARCHAR, _quality_delivery BIGINT, _quality_seen_at TIMESTAMP, _quality_progress TIMESTAMP, _quality_spec VARCHAR, _quality_ranking VARCHAR);
insert into silver."price__ledger" values
  ('tea', '2024-01-01', '100', null, null, null, 'prices', 'fe1a9f10ff75fea29f22acfd6923e3f5-1', '0', null, null, 'false', null, null, 'kept', null, null, '1', '2024-03-05 17:31:41.977291', '0001-01-01 00:00:00', '5a73d10355a1f12c', 'fd441845a922c96f'),
  ('tea', '2024-03-01', '120', null, null, null, 'prices', 'c26c524478672c262f68baca0aa9fce2-1', '0', null, null, 'false', null, null, 'kept', null, null, '2', '2024-03-05 17:31:54.201895', '0001-01-01 00:00:00', '5a73d10355a1f12c', 'fd441845a922c96f');

CREATE TABLE silver.rate(base VARCHAR NOT NULL, "quote" VARCHAR, rate BIGINT, starts DATE, ends DATE, _quality_flags VARCHAR[] NOT NULL, _quality_ok BOOLEAN NOT NULL);
insert into silver."rate" values
  ('EUR', 'USD', '2', '2020-01-01', null, '[]', 'true');

CREATE TABLE silver.rate__staged(base VARCHAR, "quote" VARCHAR, rate BIGINT, starts DATE, ends DATE, _quality_blocking VARCHAR);
insert into silver."rate__staged" values
  ('EUR', 'USD', '2', '2020-01-01', null, null);

CREATE TABLE silver.visit(id BIGINT NOT NULL, _source_row_id VARCHAR, _quality_flags VARCHAR[] NOT NULL, _quality_ok BOOLEAN NOT NULL);
insert into silver."visit" values
  ('1', 'a', '[]', 'true');

CREATE TABLE silver.visit__reject(reject_id VARCHAR, source_relation VARCHAR, "mapping" VARCHAR, mapping_version BIGINT, failed_rules VARCHAR[], key_values JSON, raw JSON, _load_id VARCHAR, _ingested_at TIMESTAMP, _source_row_id VARCHAR, first_seen TIMESTAMP, last_seen TIMESTAMP, resolved_at TIMESTAMP);
insert into silver."visit__reject" values
  ('f20cab39311b9fb547c88517adfcebed', 'visits', 'visits->visit', '1', '[id_coercible, id_not_null]', '{"id":null}', '{"event":"b","id":"two"}', null, null, 'b', '2024-03-05 17:31:41.977291', '2024-03-05 17:31:54.201895', null);

CREATE TABLE silver.visit__staged(id BIGINT, _source_row_id VARCHAR, _quality_outcome VARCHAR, _quality_failed VARCHAR, _quality_blocking VARCHAR, _quality_raw JSON);
insert into silver."visit__staged" values
  ('1', 'a', 'kept', null, null, null),
  (null, 'b', 'quarantined', 'id_coercible,id_not_null', null, '{"event":"b","id":"two"}');
