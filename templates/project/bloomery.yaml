# This file marks the project. Every setting is optional.
#
# specs: specs         # the folder of specs
# steps: steps         # the folder of SQL and Python steps
# schema_prefix: dev   # build into dev_silver and dev_gold
