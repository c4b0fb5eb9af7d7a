# Every setting is at its default. README.md says how to run the example.
