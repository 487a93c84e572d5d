import { stripVTControlCharacters } from "node:util"
import { expect } from "@effect/vitest"
import { exec } from "../support/process.ts"

/** Runs a program that must exit with 0, and gives its output without the colours that some programs add. */
export const succeed = async (file: string, args: Array<string>, cwd = ".", env = {}) => {
  const { code, stdout, stderr } = await exec(file, args, { cwd, env: { ...process.env, ...env } })
  expect(code, `${file} ${args.join(" ")}\n${stdout}${stderr}`).toBe(0)
  return stripVTControlCharacters(stdout)
}
