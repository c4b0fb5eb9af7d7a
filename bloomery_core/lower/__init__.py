"""IR in, blueprint out: relations and checks as engine-neutral SQL trees."""
