// Finding a name in a module, whether it is ESM or CommonJS.

/** `{owner, value}`, or undefined. */
export function findExport(module, name) {
  // For CommonJS the real exports object comes first, so that `this` is what the function expects.
  const main = module.default;
  if (hasData(main, name) && (!(name in module) || module[name] === main[name])) {
    return { owner: main, value: main[name] };
  }
  if (hasData(module, name)) return { owner: module, value: module[name] };
  return typeof main === "function" && main.name === name ? { owner: undefined, value: main } : undefined;
}

function hasData(holder, name) {
  return holder?.[name] !== undefined && holder[name] !== Object.prototype[name];
}

/** The names that a misspelt one may have meant. */
export function namesIn(holder) {
  const places = [holder, holder?.default, Object.getPrototypeOf(Object(holder))];
  return places.flatMap((place) =>
    place && place !== Object.prototype ? Object.getOwnPropertyNames(place) : [],
  );
}
