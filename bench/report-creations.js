// Tells the benchmark of each document that this instance creates, so that its trigger can be fired. A listener on the
// emulator would do that too, but the emulator runs a listener's whole query again after every commit.
import { Firestore } from "@google-cloud/firestore"

const plain = ({ stringValue, integerValue, mapValue }) =>
  mapValue
    ? Object.fromEntries(Object.entries(mapValue.fields).map(([name, value]) => [name, plain(value)]))
    : (stringValue ?? integerValue)

const { request } = Firestore.prototype
Firestore.prototype.request = async function (method, body, ...rest) {
  const reply = await request.call(this, method, body, ...rest)
  for (const { update, currentDocument } of body.writes ?? []) {
    const [collection, id] = update?.name.split("/").slice(-2) ?? []
    const firesTrigger = currentDocument?.exists === false && ["outbox", "paymentCaptureRequests"].includes(collection)
    if (firesTrigger) process.send({ created: { collection, id, fields: plain({ mapValue: update }) } })
  }
  return reply
}
