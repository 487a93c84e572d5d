import { once } from "node:events"
import { connect, createServer } from "node:net"

/** Puts the emulator at a distance, by holding back each packet in both directions. It gives the address to use. */
export const relayToEmulator = async (oneWayMs: number) => {
  const { hostname, port } = new URL(`http://${process.env.FIRESTORE_EMULATOR_HOST}`)
  const pass = (from, to) => {
    from.on("data", (chunk) => setTimeout(() => to.write(chunk), oneWayMs))
    from.on("close", () => setTimeout(() => to.destroy(), oneWayMs))
    from.on("error", () => from.destroy())
  }
  const server = createServer({ noDelay: true }, (client) => {
    const emulator = connect({ host: hostname, port: Number(port), noDelay: true })
    pass(client, emulator)
    pass(emulator, client)
  })
  await once(server.listen(0, "127.0.0.1"), "listening")
  return `127.0.0.1:${server.address().port}`
}
