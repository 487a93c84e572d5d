/** A project as `firebase init` leaves it, made from firebase-tools' own templates. */
import { mkdirSync, readFileSync, writeFileSync } from "node:fs"
import { dirname, join } from "node:path"

const templates = "tools/emulator/node_modules/firebase-tools/templates/init"

/** Writes the project into `root`, and returns its functions folder. `config` is added to its firebase.json. */
export const fromTemplate = (
  root: string,
  language: "typescript" | "javascript",
  { lint = false, config = {} } = {},
) => {
  const isTypeScript = language === "typescript"
  const functions = {
    "package.json": lint ? "package.lint.json" : "package.nolint.json",
    ".gitignore": "_gitignore",
    ...(isTypeScript ? { "src/index.ts": "index.ts", "tsconfig.json": "tsconfig.json" } : { "index.js": "index.js" }),
    ...(lint && { ".eslintrc.js": "_eslintrc" }),
    ...(lint && isTypeScript && { "tsconfig.dev.json": "tsconfig.dev.json" }),
  }
  const files = [
    ...["firestore.rules", "firestore.indexes.json"].map((name) => [name, `firestore/${name}`]),
    ...Object.entries(functions).map(([path, name]) => [`functions/${path}`, `functions/${language}/${name}`]),
  ]
  for (const [path, template] of files) {
    const text = readFileSync(join(templates, template), "utf8")
    mkdirSync(dirname(join(root, path)), { recursive: true })
    writeFileSync(join(root, path), text.replace("{{RUNTIME}}", "24").replace("{{IN_30_DAYS}}", "2100, 1, 1"))
  }
  const scripts = [...(lint ? ["lint"] : []), ...(isTypeScript ? ["build"] : [])]
  const firebase = {
    firestore: { database: "(default)", location: "nam5", rules: "firestore.rules", indexes: "firestore.indexes.json" },
    functions: [
      {
        source: "functions",
        codebase: "default",
        disallowLegacyRuntimeConfig: true,
        ignore: ["node_modules", ".git", "firebase-debug.log", "firebase-debug.*.log", "*.local"],
        predeploy: scripts.map((script) => `npm --prefix "$RESOURCE_DIR" run ${script}`),
      },
    ],
    ...config,
  }
  writeFileSync(join(root, "firebase.json"), JSON.stringify(firebase, null, 2))
  return join(root, "functions")
}
