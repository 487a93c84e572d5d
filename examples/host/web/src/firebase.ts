/** The connection to Firebase. Under `npm run dev` it is to the emulators, and in a build it is to your project. */
import { initializeApp } from "firebase/app"
import {
  type Auth,
  browserLocalPersistence,
  browserPopupRedirectResolver,
  connectAuthEmulator,
  GoogleAuthProvider,
  initializeAuth,
  signInWithCredential,
  signInWithPopup,
} from "firebase/auth"
import { connectFirestoreEmulator, type Firestore, getFirestore } from "firebase/firestore"
import { connectFunctionsEmulator, type Functions, getFunctions } from "firebase/functions"

const app = initializeApp(JSON.parse(import.meta.env["VITE_FIREBASE_CONFIG"]))

// On a phone, `getAuth` would load a script of Google's before anyone has asked to sign in.
export const auth: Auth = initializeAuth(app, { persistence: browserLocalPersistence })
export const database: Firestore = getFirestore(app)
export const functions: Functions = getFunctions(app, "us-west4")

if (import.meta.env.DEV) {
  const firestoreUrl = new URL(import.meta.env["VITE_FIRESTORE_URL"])
  const functionsUrl = new URL(import.meta.env["VITE_FUNCTIONS_URL"])
  connectAuthEmulator(auth, import.meta.env["VITE_AUTH_URL"], { disableWarnings: true })
  connectFirestoreEmulator(database, firestoreUrl.hostname, Number(firestoreUrl.port))
  connectFunctionsEmulator(functions, functionsUrl.hostname, Number(functionsUrl.port))
}

/**
 * The Auth emulator takes any claims for a Google account, so locally one click signs in, with one account for each
 * browser. A live site needs real accounts, because the limit on unpaid holds is by customer.
 */
export const signIn = async (): Promise<void> => {
  if (import.meta.env.DEV) {
    const sub = localStorage.getItem("account") ?? crypto.randomUUID()
    localStorage.setItem("account", sub)
    await signInWithCredential(auth, GoogleAuthProvider.credential(JSON.stringify({ sub })))
  } else await signInWithPopup(auth, new GoogleAuthProvider(), browserPopupRedirectResolver)
}
