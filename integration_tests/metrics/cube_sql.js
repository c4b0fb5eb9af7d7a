// Compiles a Cube model, and prints its metadata and the SQL of each query. Input: JSON on stdin.
const { compile, PostgresQuery } = require("@cubejs-backend/schema-compiler");

async function main() {
  const { files, queries } = JSON.parse(require("fs").readFileSync(0, "utf8"));
  const repository = { localPath: () => ".", dataSchemaFiles: async () => files };
  // Cube's Jinja engine and its newer planner are native code, which npm would have to download.
  const nativeInstance = { newJinjaEngine: () => ({}) };
  const compiled = await compile(repository, { standalone: true, nativeInstance });
  const options = { timezone: "UTC", useNativeSqlPlanner: false, rowLimit: null };
  const statements = queries.map((query) =>
    new PostgresQuery(compiled, { ...options, ...query }).buildSqlAndParams(),
  );
  const cubes = compiled.metaTransformer.cubes.map((cube) => cube.config);
  process.stdout.write(JSON.stringify({ cubes, statements }));
}

main().catch((error) => {
  console.error(error);
  process.exitCode = 1;
});
