// The quality history of `docs --status`, as small bar charts.
const buildsOf = new Map(project.history ?? []);
const [BAR_STEP, CHART_HEIGHT] = [5, 26];

/** A bar for each build, from zero, with the latest count beside them. */
function chart(name, builds, countOf) {
  const counts = builds.map((build) => countOf(build) ?? 0);
  const highest = Math.max(...counts);
  const said = (count) => count.toLocaleString("en");
  const bars = counts.map((count, n) => {
    const height = count ? Math.max(3, (CHART_HEIGHT * count) / highest) : 1;
    const place = { x: n * BAR_STEP, y: CHART_HEIGHT - height, width: BAR_STEP - 1, height };
    const tip = element("title", {}, `${builds[n].at}: ${said(count)}`);
    return element("rect", { ...place, class: count ? "" : "zero" }, tip);
  });
  const label = `${name}, oldest build first: ${counts.map(said).join("; ")}`;
  const size = { width: counts.length * BAR_STEP, height: CHART_HEIGHT };
  return element(
    "span",
    { class: "chart" },
    element("svg", { ...size, role: "img", "aria-label": label }, bars),
    said(counts.at(-1)),
  );
}

function historyTable(cards) {
  const entities = cards.filter((card) => card.kind === "entity" && buildsOf.has(card.name));
  const built = entities.map((card) => buildsOf.get(card.name)).find((builds) => builds.length);
  const names = Object.keys(built?.[0].counts ?? {});
  return table(["Entity", "Last build", ...names], entities, (card) => {
    const builds = buildsOf.get(card.name);
    return [
      linkTo(card.id, {}, wrappable(card.name)),
      builds.at(-1)?.at ?? "never built",
      ...names.map((name) => builds.length && chart(name, builds, (build) => build.counts[name])),
    ];
  });
}

function failuresChart(card, rule) {
  const builds = buildsOf.get(card.name) ?? [];
  const failed = (build) => (Object.hasOwn(build.failed, rule.name) ? build.failed[rule.name] : null);
  return builds.some((build) => failed(build) !== null) && chart(`Rows that failed ${rule.name}`, builds, failed);
}
