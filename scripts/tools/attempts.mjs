/**
 * Finds a tool, or tries each way of fetching it until `find` succeeds.
 * Throws with every way's reason when none does.
 */
export async function findOrFetch(find, ways) {
  const reasons = [];
  let found = find();
  for (const [name, fetch] of Object.entries(ways)) {
    if (found) break;
    try {
      await fetch();
      found = find();
      if (!found) reasons.push(`${name}: what it gave does not work here`);
    } catch (error) {
      reasons.push(`${name}: ${error.message}`);
    }
  }
  if (!found) throw new Error(reasons.join("; "));
  return found;
}
