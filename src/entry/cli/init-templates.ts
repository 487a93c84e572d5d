/** The code that `init` writes. It is in the style that the template's ESLint settings demand before each deploy. */
export interface StarterOptions {
  readonly feeBps: number
  readonly database: string | undefined
  /** Whether the host's build bundles it. Otherwise it uses the entries that are bundled already. */
  readonly isBundled: boolean
  readonly isCommonJs: boolean
}

const importsOf = ({ isBundled, isCommonJs }: StarterOptions): string => {
  const imports: ReadonlyArray<readonly [names: string, entry: string]> = isBundled
    ? [["makeCheckout, makeFunctions", "firebase"]]
    : [
        ["makeCheckout", "checkout"],
        ["makeFunctions", "functions"],
      ]
  return imports
    .map(([names, entry]) =>
      isCommonJs
        ? `const {${names}} = require("effect-bookings/${entry}");`
        : `import {${names}} from "effect-bookings/${entry}";`,
    )
    .join("\n")
}

const sixAsExports = `export const {
  paymentsCaptureOnRequest, paymentsCaptureRedrive, paymentsReconcile,
  stripeWebhook, catalogProjectOnOutbox, catalogSweep,
} = makeFunctions(options);`

export const starter = (options: StarterOptions): string => {
  const { feeBps, database, isCommonJs } = options
  return `${importsOf(options)}

// The platform keeps ${feeBps / 100}% of each sale, and pays Stripe's own fee from that.
const options = {${database === undefined ? "" : `database: ${JSON.stringify(database)}, `}policy: {feeBps: ${feeBps}}};

${isCommonJs ? "Object.assign(exports, makeFunctions(options));" : sixAsExports}

// Holds seats for whoever is signed in, and gives the secret to pay with.
${isCommonJs ? "exports.checkout" : "export const checkout"} = makeCheckout(options);
`
}

/** The line with which the host's entry exports the starter. */
export const exportOf = (path: string, isCommonJs: boolean): string =>
  isCommonJs ? `Object.assign(module.exports, require("${path}"));` : `export * from "${path}.js";`

export const bundlerConfig = (
  format: "cjs" | "esm",
): string => `// Bundles src/ into lib/, which shortens every cold start. As in any ES module, a file's imports run before its own
// lines. So if you define functions in other files, call setGlobalOptions in a file that index.ts imports first.
import manifest from "./package.json" with {type: "json"};

// Every other dependency is loaded from node_modules, as it would be without a bundler.
const bundled = ["effect", "effect-bookings", "firebase-functions", "stripe"];
const external = [...Object.keys(manifest.dependencies), "@google-cloud", "protobufjs"]
  .filter((name) => !bundled.includes(name));

// Shorter names compile faster. Functions keep theirs, so that a stack trace can still be read.
const keepNames = {function: true, class: true};
const minify = {compress: {keepNames}, mangle: {keepNames}, codegen: {removeWhitespace: false}};

export default {
  input: "src/index.ts",
  platform: "node",
  external: (id) => external.some((name) => id === name || id.startsWith(\`\${name}/\`)),
  treeshake: {moduleSideEffects: "no-external"},
  checks: {emptyImportMeta: false},
  output: {dir: "lib", format: "${format}", strict: true, cleanDir: true, comments: false, minify, sourcemap: true},
};
`
