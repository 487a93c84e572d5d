import { spawnSync } from "node:child_process"
import { mkdirSync, rmSync, writeFileSync } from "node:fs"

/**
 * Type-checks small programs under the project's own settings, and returns each one's errors. They live two folders
 * below the root.
 */
export const compile = (folder: string, programs: Record<string, string>, compilerOptions = {}) => {
  const directory = `.cache/${folder}`
  rmSync(directory, { recursive: true, force: true })
  mkdirSync(directory, { recursive: true })
  const names = Object.keys(programs)
  for (const [index, name] of names.entries()) writeFileSync(`${directory}/${index}.ts`, programs[name])
  const config = {
    extends: "../../tsconfig.json",
    compilerOptions: { noUnusedLocals: false, ...compilerOptions },
    include: ["*.ts"],
  }
  writeFileSync(`${directory}/tsconfig.json`, JSON.stringify(config))

  const { stdout, stderr } = spawnSync(
    process.execPath,
    ["node_modules/typescript/bin/tsc", "-p", directory, "--pretty", "false"],
    { encoding: "utf8" },
  )
  const errors = `${stdout}${stderr}`.split(/\n(?=\S)/).filter((error) => error.trim() !== "")
  const stray = errors.filter((error) => !error.startsWith(`${directory}/`))
  if (stray.length > 0) throw new Error(stray.join("\n"))
  return Object.fromEntries(
    names.map((name, index) => [
      name,
      errors.filter((error) => error.startsWith(`${directory}/${index}.ts`)).join("\n"),
    ]),
  )
}
