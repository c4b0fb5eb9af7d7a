# This file marks the project. Every setting is optional.
#
# specs: specs               # the folder of specs
# steps: steps               # the folder of SQL and Python steps
# schema_prefix: {ci: ci}    # that target or gateway builds in ci_silver and ci_gold
# source_schemas: {bronze: {prod: raw.landing, default: sample}}   # where sources really are
