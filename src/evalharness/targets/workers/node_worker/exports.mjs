// Finding a name in a module, whether it is ESM or CommonJS.

/** `{owner, value}`, or undefined. */
export function findExport(module, name) {
  const main = module.default;
  // CommonJS's real exports come first, so that `this` is what the function expects.
  if (hasData(main, name)) {
    const isShadowed = name in module && module[name] !== main[name];
    if (!isShadowed) return { owner: main, value: main[name] };
  }
  if (hasData(module, name)) return { owner: module, value: module[name] };
  const isDefaultFunction = typeof main === "function" && main.name === name;
  if (isDefaultFunction) return { owner: undefined, value: main };
  return undefined;
}

/** What every object inherits, such as `toString`, does not count. */
function hasData(holder, name) {
  return holder?.[name] !== undefined && holder[name] !== Object.prototype[name];
}

/** The names that a misspelt one may have meant. */
export function namesIn(holder) {
  const places = [holder, holder?.default, Object.getPrototypeOf(Object(holder))];
  return places
    .filter((place) => place && place !== Object.prototype)
    .flatMap((place) => Object.getOwnPropertyNames(place));
}
