-- The address without its +tag, so that two spellings of one mailbox are equal.
NULLIF(REGEXP_REPLACE(LOWER(TRIM(:email)), '[+][^@]*@', '@'), '')
