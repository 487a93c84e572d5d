type Given<A> = { [Field in keyof A]?: Exclude<A[Field], undefined> }

/** The fields that were really given. A caller may spell "not given" as `undefined`, which Firestore cannot store. */
export const withoutUndefined = <A extends object>(fields: A): Given<A> =>
  Object.fromEntries(Object.entries(fields).filter(([, value]) => value !== undefined)) as Given<A>
