-- bloomery: output_schema = Sample
SELECT * FROM samples
