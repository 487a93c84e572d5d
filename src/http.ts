/** The programs' errors, for the endpoints of an `HttpApi`. Importing this loads no program. */
export { errorsOf } from "./entry/http/errors-of.ts"
