/** Whether two parts of requests, which are plain JSON built in one place, say the same. */
export function same(a: unknown, b: unknown): boolean {
  return JSON.stringify(a) === JSON.stringify(b);
}
