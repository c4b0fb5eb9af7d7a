"""Steps: code that specs refer to. How it is declared, found, run and held to its contract."""
