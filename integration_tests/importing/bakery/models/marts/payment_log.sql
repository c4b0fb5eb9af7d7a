{{ config(materialized='incremental', unique_key='id') }}
select id, method from {{ ref('raw_payments') }}
{% if is_incremental() %} where id > (select max(id) from {{ this }}) {% endif %}
