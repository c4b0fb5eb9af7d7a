spec_version: 1
entities:
  account:
    grain: one row per account in either system
    key: [system, account_id]
    fields: {system: string, account_id: string, name: string, email: string, postcode: string}
---
mapping_version: 1
source: crm_contacts
target: account
key:
  system: {value: crm}
  account_id: {from: $.contact_id}
fields:
  name: {from: $.company}
  email: {from: $.email, transform: [{step: mailbox@1}]}
  postcode: {from: $.postcode, transform: [upper, {replace: [" ", ""]}]}
---
mapping_version: 1
source: shop_accounts
target: account
key:
  system: {value: shop}
  account_id: {from: $.id}
fields:
  name: {from: $.name}
  email: {from: $.login, transform: [{step: mailbox@1}]}
  postcode: {from: $.zip, transform: [upper, {replace: [" ", ""]}]}
