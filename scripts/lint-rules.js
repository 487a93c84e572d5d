// The project's own rules for oxlint. They are turned on for src/ in .oxlintrc.json.
import { dirname, join, relative, sep } from "node:path"
import { fileURLToPath } from "node:url"

const root = fileURLToPath(new URL("..", import.meta.url))
const pathOf = (file) => relative(root, file).replaceAll(sep, "/")
const within = (parent, names) => names.split(" ").map((name) => pathOf(join(root, "src", parent, name)))

/** A folder may import only itself and those before it. A few files have a place of their own. */
const order = [
  ...within("domain", "base store inventory catalog payment money booking operator ."),
  ...within(".", "services support"),
  ...within("programs", "shared capture catalog listings storefront seats settlement checkout refunds operator"),
  ...within("layers", ". stripe network.ts firestore stripe/fake"),
  ...within("testing", ". simulator/model simulator/platform simulator/people simulator"),
  "src/index.ts",
  ...within("entry", "firebase cli cli/doctor cli/commands.ts cli/main.ts http"),
  "src",
]
const rankOf = (path) => order.indexOf(order.includes(path) ? path : dirname(path))

const model = "src/testing/simulator/model/"

const faultOf = (path, imported, isType) => {
  if (rankOf(imported) > rankOf(path)) return "A folder imports only those before it in scripts/lint-rules.js."
  if (path.startsWith("src/layers/") && imported.startsWith("src/programs/")) return "A layer imports no program."
  if (path.startsWith(model) && !imported.startsWith(model) && !isType)
    return "The model imports nothing of the package's but types."
  return null
}

const importOrder = {
  create(context) {
    const path = pathOf(context.filename)
    const check = (node) => {
      const source = node.source?.value
      if (typeof source !== "string" || !source.startsWith(".")) return
      const message = faultOf(path, pathOf(join(dirname(context.filename), source)), node.importKind === "type")
      if (message !== null) context.report({ node, message })
    }
    return {
      Program(node) {
        if (rankOf(path) === -1) context.report({ node, message: "Give this folder a place in scripts/lint-rules.js." })
      },
      ImportDeclaration: check,
      ImportExpression: check,
      ExportNamedDeclaration: check,
      ExportAllDeclaration: check,
    }
  },
}

const isCapacity = (node) => (node.property ?? node).name === "capacity"
const isBadge = ({ value }) => value === "LIMITED" || value === "SOLD_OUT"

const oneLedger = {
  create(context) {
    // The simulator works these out again on purpose, in order to judge the ledger.
    if (/^src\/(domain\/inventory\/ledger\.ts|testing\/simulator\/)/.test(pathOf(context.filename))) return {}
    const report = (node) => context.report({ node, message: "Only the ledger decides a badge or counts capacity." })
    return {
      BinaryExpression: (node) =>
        /^[-+*/<>]/.test(node.operator) && [node.left, node.right].some(isCapacity) && report(node),
      ConditionalExpression: (node) => [node.consequent, node.alternate].some(isBadge) && report(node),
    }
  },
}

export default { meta: { name: "project" }, rules: { "import-order": importOrder, "one-ledger": oneLedger } }
